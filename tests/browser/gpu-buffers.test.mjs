// The caller's own buffers, as the target and as the input.
import { gpuTests } from '../support/gpu-page.mjs';

const gpuTest = gpuTests();

gpuTest('padding is zero, and the neighbours of a target are untouched', async (t) => {
  const { device } = t;
  const cases = [
    ['Q4_0', 32, 'raw'],
    ['Q8_0', 96, 'raw'],
    ['Q6_K', 256, 'raw'],
    ['MXFP4', 32, 'raw'],
    ['F8_E4M3', 3, 'raw'],
    ['F16', 1, 'raw'],
    ['F16', 7, 'f16'],
    ['BF16', 7, 'f16'],
    ['BF16', 7, 'f32'],
    ['BF16', 16, 'f16'],
    ['BF16', 16, 'f32'],
  ];
  for (const [dtype, count, output] of cases) {
    const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo(dtype), [count]);
    const payload = new Uint8Array(
      { raw: bytes, f32: expected, f16: new Float16Array(expected) }[output].buffer,
    );
    for (const decodeOn of ['gpu', 'cpu']) {
      const config = { device, output, decodeOn };
      const label = `${count} ${dtype} as ${output} on the ${decodeOn}`;
      const { data } = await t.loadTensorToGPU(bytes, location, '', config);
      const padded = new Uint8Array(Math.ceil(payload.length / 16) * 16);
      padded.set(payload);
      t.assertSame(new Uint8Array(await t.readBuffer(device, data.buffer)), padded, label);
      data.buffer.destroy();

      for (const offset of [0, 260, 528]) {
        const around = new Uint8Array(1024).fill(0xa5);
        const buffer = t.filledBuffer(device, around);
        const result = await t.loadTensorToGPU(bytes, location, '', {
          ...config,
          target: { buffer, offset },
        });
        t.assertEqual([result.data.buffer === buffer, result.allocatedBuffers], [true, []]);
        around.set(payload, offset);
        t.assertSame(new Uint8Array(await t.readBuffer(device, buffer)), around, `${label} at ${offset}`);
        buffer.destroy();
      }
    }
  }
});

gpuTest("a model's rows go into a target that has no STORAGE usage", async (t) => {
  const { url, tensors } = await t.fetchModel('gguf-mixed');
  const model = await t.openModel(url);
  const [name, { shape, values }] = Object.entries(tensors).find(([, { shape }]) => shape.length === 2);
  const buffer = t.filledBuffer(t.device, new Uint8Array(8 + 4 * shape[1]), GPUBufferUsage.COPY_DST);
  const target = { buffer, offset: 8 };
  await model.loadTensorToGPU(name, {
    device: t.device,
    output: 'f32',
    decodeOn: 'gpu',
    rows: [1, 2],
    target,
  });
  t.assertSame(
    new Float32Array(await t.readBuffer(t.device, buffer, 8)),
    values.subarray(shape[1], 2 * shape[1]),
  );
  buffer.destroy();
  model.close();
});

gpuTest('a target that cannot take the tensor is refused, and is not destroyed', async (t) => {
  const { device } = t;
  const buffer = t.filledBuffer(device, new Uint8Array(16));
  const unwritable = t.filledBuffer(device, new Uint8Array(16), GPUBufferUsage.STORAGE);
  const unbindable = t.filledBuffer(device, new Uint8Array(16), GPUBufferUsage.COPY_DST);
  const refusals = [
    [{ target: { buffer, offset: 2 } }, 'multiple of 4'],
    [{ target: { buffer, offset: -4 } }, 'multiple of 4'],
    [{ target: { buffer, offset: 12 } }, 'ends before'],
    [{ target: { buffer }, split: true }, 'split'],
    [{ target: { buffer: unwritable } }, 'COPY_DST'],
    [{ target: { buffer: unbindable } }, 'STORAGE'],
    [{ target: buffer }, 'needs a buffer'],
  ];
  const location = { dtype: 'F16', shape: [3] };
  for (const [config, words] of refusals) {
    const loading = t.loadTensorToGPU(new Uint16Array(3), location, '', { device, output: 'raw', ...config });
    const { message } = await t.assertRejects(loading, 'INVALID_ARGUMENT', words);
    t.assertEqual(message.includes(words), true, message);
  }
  const inPlace = t.loadTensorToGPU(buffer, location, '', { device, output: 'f32', target: { buffer } });
  await t.assertRejects(inPlace, 'INVALID_ARGUMENT', 'a target over its input');
  t.assertEqual(device.liveBuffers.size, 3);
  for (const each of [buffer, unwritable, unbindable]) each.destroy();
});

gpuTest('a GPUBuffer of stored bytes is decoded there, and stays alive', async (t) => {
  const { device } = t;
  // The second step of this Q6_K tensor starts in the middle of a word.
  const matrices = [
    await t.fetchMatrix(t.dtypeInfo('Q6_K'), [5001, 264], true),
    t.nibbleMatrix('W4A16', 8, 64),
  ];
  for (const { bytes, location, companions, expected } of matrices) {
    const input = t.filledBuffer(device, new Uint8Array(bytes.buffer));
    const result = await t.loadTensorToGPU(input, location, '', { device, companions });
    t.assertSame(await t.consume(device, result), expected, location.dtype);
    t.assertEqual(device.liveBuffers.has(input), true);
    input.destroy();
  }
});

gpuTest('a GPUBuffer that needs no decoding is the result, and one too short is refused', async (t) => {
  const { device } = t;
  const input = t.filledBuffer(device, new Uint8Array(144));
  const { data, allocatedBuffers } = await t.loadQ4KFused(input, { dtype: 'Q4_K', shape: [1, 256] }, '', {
    device,
  });
  t.assertEqual([data.buffer === input, data.dtype, allocatedBuffers.length], [true, 'q4k', 1]);
  await t.assertRejects(
    t.loadTensorToGPU(input, { dtype: 'Q4_K', shape: [2, 256] }, '', { device }),
    'SIZE_MISMATCH',
  );
  input.destroy();
});
