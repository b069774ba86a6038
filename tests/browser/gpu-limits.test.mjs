// Tensors at and above the device's default limits.
import { gpuTests } from '../support/gpu-page.mjs';
import { ggufFile } from '../support/writers.mjs';

// As f32, `large` is just over the 256 MiB of maxBufferSize.
const tensors = [
  { name: 'small', dtype: 'F32', shape: [8] },
  { name: 'large', dtype: 'Q4_K', shape: [16_400, 4096] },
];
const gpuTest = gpuTests({ files: { '/large.gguf': ggufFile({ tensors }) } });

gpuTest(
  'the last values are right on both sides of 65,535 workgroups, and above the binding limit',
  async (t) => {
    const { device } = t;
    // A workgroup of the ragged kernel writes 128 values, and one of the aligned kernel 1,024.
    const cases = [-1, 1].map((more) => ['BF16', 65_535 * 128 + more, 'f32']);
    cases.push(['Q8_0', 65_537 * 1024, 'f16']);
    for (const [dtype, count, output] of cases) {
      const tail = await t.fetchMatrix(t.dtypeInfo(dtype), [64]);
      const bytes = new Uint8Array(t.tensorByteSize(dtype, count));
      bytes.set(tail.bytes, bytes.length - tail.bytes.length);
      const { data } = await t.loadTensorToGPU(bytes, { dtype, shape: [count] }, '', {
        device,
        output,
        decodeOn: 'gpu',
      });
      const Values = output === 'f16' ? Float16Array : Float32Array;
      const last = await t.readBuffer(device, data.buffer, data.byteLength - 64 * Values.BYTES_PER_ELEMENT);
      t.assertSame(new Values(last, 0, 64), new Values(tail.expected), `${count} values`);
      t.assertEqual(data.byteLength > device.limits.maxStorageBufferBindingSize, dtype === 'Q8_0');
      data.buffer.destroy();
    }
  },
);

gpuTest(
  'a tensor above maxBufferSize is planned as, and refused with, TOO_LARGE before any fetch',
  async (t) => {
    let requests = 0;
    const counted = (...args) => ++requests && fetch(...args);
    const model = await t.openModel('/large.gguf', { fetch: counted });
    const config = { device: t.device, output: 'f32' };
    const { unloadable, requiredLimits } = model.plan(config);
    t.assertEqual(
      unloadable.map(({ name, code }) => [name, code]),
      [['large', 'TOO_LARGE']],
    );
    t.assertEqual(requiredLimits.maxBufferSize, 16_400 * 4096 * 4);

    requests = 0;
    t.assertEqual((await t.assertRejects(model.loadToGPU(config), 'TOO_LARGE')).tensor, 'large');
    t.assertEqual(requests, 0);
    const larger = await t.requestDevice({ requiredLimits });
    t.assertEqual(model.plan({ ...config, device: larger }).unloadable, []);
    larger.destroy();
    model.close();
  },
);

gpuTest('split delivers it in bindable parts of whole rows, with little in flight', async (t) => {
  const { device } = t;
  const model = await t.openModel('/large.gguf');
  const { queue } = device;
  let [written, finished, mostInFlight] = [0, 0, 0];
  queue.writeBuffer = (...args) => {
    written += args[4] ?? args[2].byteLength;
    mostInFlight = Math.max(mostInFlight, written - finished);
    GPUQueue.prototype.writeBuffer.apply(queue, args);
  };
  queue.onSubmittedWorkDone = async () => {
    const covered = written;
    await GPUQueue.prototype.onSubmittedWorkDone.call(queue);
    finished = Math.max(finished, covered);
  };
  const heapBefore = t.memoryStats().heapBytes;
  const weights = await model
    .loadToGPU({ device, output: 'f32', split: true, decodeOn: 'cpu' })
    .finally(() => {
      delete queue.writeBuffer;
      delete queue.onSubmittedWorkDone;
    });
  t.assertEqual([written > 2 ** 28, mostInFlight <= 48 * 2 ** 20], [true, true], `${mostInFlight} in flight`);
  t.assertEqual(t.memoryStats().heapBytes - heapBefore < 2 ** 20, true, 'heap growth');

  const { parts, buffer } = weights.tensors.get('large');
  t.assertEqual(buffer, undefined);
  t.assertEqual(
    parts.map(({ rowStart, rowCount }) => [rowStart, rowCount]),
    [
      [0, 8192],
      [8192, 8192],
      [16_384, 16],
    ],
  );
  for (const { buffer, rowStart, rowCount } of parts) {
    t.assertEqual(buffer.size, rowCount * 16_384);
    for (const row of [0, rowCount - 1]) {
      const expected = await model.loadTensorToCPU('large', { rows: [rowStart + row, rowStart + row + 1] });
      t.assertSame(new Float32Array(await t.readBuffer(device, buffer, row * 16_384, 16_384)), expected);
    }
  }
  t.assertEqual(weights.tensors.get('small').parts.length, 1);
  weights.destroy();
  model.close();
});

gpuTest('split cuts stored rows only between blocks, and shaders fill each part', async (t) => {
  const device = await t.requestDevice();
  Object.defineProperty(device, 'limits', {
    value: { maxBufferSize: 2 ** 28, maxStorageBufferBindingSize: 1000 },
  });
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_0'), [96, 40]);
  for (const [output, Values, whole, rows] of [
    ['raw', Uint8Array, bytes, 44],
    ['f32', Float32Array, expected, 6],
  ]) {
    const { data, allocatedBuffers } = await t.loadTensorToGPU(bytes, location, '', {
      device,
      output,
      split: true,
      decodeOn: 'gpu',
    });
    t.assertEqual([data.parts[0].rowCount, allocatedBuffers.length], [rows, Math.ceil(96 / rows)]);
    for (const { buffer, rowStart, rowCount } of data.parts) {
      const part = whole.subarray(
        (rowStart * whole.length) / 96,
        ((rowStart + rowCount) * whole.length) / 96,
      );
      t.assertSame(
        new Values(await t.readBuffer(device, buffer), 0, part.length),
        part,
        `${output} from ${rowStart}`,
      );
    }
  }
  const oneRow = { dtype: 'Q4_0', shape: [96 * 40] };
  await t.assertRejects(t.loadTensorToGPU(bytes, oneRow, '', { device, split: true }), 'TOO_LARGE');
  device.destroy();
});
