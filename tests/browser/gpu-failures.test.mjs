// A load that fails rejects with the cause, and leaves no buffer and no wasm memory.
import { gpuTests } from '../support/gpu-page.mjs';
import { ggufFile } from '../support/writers.mjs';

const tensors = Array.from({ length: 6 }, (_, i) => ({ name: `t${i}`, dtype: 'F16', shape: [700, 1024] }));
const file = ggufFile({ tensors });
const overflowing = ['fits', 'overflows', 'fits too'].map((name) => ({
  name,
  dtype: 'F32',
  shape: [8],
  data: new Float32Array(8).fill(name === 'overflows' ? 1e5 : 1),
}));
// As f32, `huge` takes 1 GiB: within the software adapter's maxBufferSize, but more than it can allocate.
const huge = [tensors[0], { name: 'huge', dtype: 'Q4_0', shape: [2 ** 14, 2 ** 14] }];
const gpuTest = gpuTests({
  files: {
    '/model.gguf': file,
    '/overflow.gguf': ggufFile({ tensors: overflowing }),
    '/huge.gguf': ggufFile({ tensors: huge }),
  },
});

gpuTest('running out of GPU memory is OUT_OF_MEMORY, and the device stays usable', async (t) => {
  const device = await t.requestDevice({ requiredLimits: { maxBufferSize: 2 ** 30 } });
  const model = await t.openModel('/huge.gguf');
  for (const decodeOn of ['gpu', 'cpu']) {
    await t.assertRejects(model.loadToGPU({ device, output: 'f32', decodeOn }), 'OUT_OF_MEMORY', decodeOn);
    t.assertEqual(device.liveBuffers.size, 0);
  }
  (await model.loadToGPU({ device, filter: ['t0'] })).destroy();
  t.assertEqual(device.uncapturedErrors, []);
  device.destroy();
  model.close();
});

gpuTest("a validation error rejects with WebGPU's words", async (t) => {
  const unreadable = t.device.createBuffer({ size: 16, usage: GPUBufferUsage.STORAGE });
  const loading = t.loadTensorToGPU(unreadable, { dtype: 'F16', shape: [8] }, '', {
    device: t.device,
    output: 'f32',
  });
  const { cause } = await t.assertRejects(loading, 'INVALID_ARGUMENT');
  t.assertEqual(cause instanceof GPUValidationError, true);
  t.assertSame([...t.device.liveBuffers], [unreadable]);
  unreadable.destroy();
});

gpuTest('overflow names its tensor, and a stream never yields that one', async (t) => {
  const model = await t.openModel('/overflow.gguf');
  for (const decodeOn of ['gpu', 'cpu']) {
    const config = { device: t.device, output: 'f16', decodeOn };
    t.assertEqual((await t.assertRejects(model.loadToGPU(config), 'F16_OVERFLOW')).tensor, 'overflows');
    const drain = async () => {
      for await (const { name, data } of model.streamToGPU(config)) {
        t.assertEqual(name.startsWith('fits'), true);
        data.buffer.destroy();
      }
    };
    await t.assertRejects(drain(), 'F16_OVERFLOW');
  }
  model.close();
});

for (const [fault, code] of Object.entries({
  abort: 'STOPPED',
  close: 'INVALID_ARGUMENT',
  loss: 'DEVICE_LOST',
})) {
  gpuTest(
    `${fault} at each stage rejects the load and frees everything`,
    async (t, { fault, code }) => {
      let baseline;
      for (const stage of [
        'before',
        'started',
        'fetch',
        'createBuffer',
        'progress',
        'last bytes',
        'status',
      ]) {
        const device = await t.requestDevice();
        const controller = new AbortController();
        let model;
        const strike = {
          abort: () => controller.abort({ code }),
          close: () => model.close(),
          loss: () => device.destroy(),
        }[fault];
        const reach = (reached) => model && reached === stage && strike();
        const { createBuffer } = device;
        device.createBuffer = (descriptor) => {
          reach(descriptor.usage & GPUBufferUsage.MAP_READ ? 'status' : 'createBuffer');
          return createBuffer(descriptor);
        };
        model = await t.openModel('/model.gguf', {
          fetch(...args) {
            reach('fetch');
            return fetch(...args);
          },
        });
        reach('before');
        const onProgress = ({ loadedBytes, totalBytes }) =>
          reach(loadedBytes < totalBytes ? 'progress' : 'last bytes');
        const loading = model.loadToGPU({ device, output: 'raw', signal: controller.signal, onProgress });
        reach('started');
        await t.assertRejects(loading, code, stage);
        model.close();
        t.assertEqual([device.liveBuffers.size, device.uncapturedErrors], [0, []], stage);
        baseline ??= t.memoryStats();
        t.assertFlat({ ...t.memoryStats(), heapBytes: baseline.heapBytes }, baseline, stage);
        device.destroy();
      }
    },
    { fault, code },
  );
}

gpuTest('a callback that throws, a file that is cut and a missing device fail cleanly', async (t) => {
  const { device } = t;
  const blob = await (await fetch('/model.gguf')).blob();
  const model = await t.openModel(blob);
  const thrower = () => {
    throw { code: 'MINE' };
  };
  for (const callback of ['onProgress', 'filter', 'output'])
    await t.assertRejects(
      model.loadToGPU({ device, decodeOn: 'cpu', [callback]: thrower }),
      'MINE',
      callback,
    );
  for (const config of [
    undefined,
    {},
    { device: {} },
    { device, output: 'f64' },
    { device, decodeOn: 'npu' },
  ]) {
    await t.assertRejects(model.loadToGPU(config), 'INVALID_ARGUMENT');
    await t.assertRejects(model.streamToGPU(config).next(), 'INVALID_ARGUMENT');
    await t.assertRejects(
      t.loadTensorToGPU(new Float32Array(1), { dtype: 'F32', shape: [1] }, '', config),
      'INVALID_ARGUMENT',
    );
  }
  model.close();

  const cut = await t.openModel(blob.slice(0, -1).stream());
  await t.assertRejects(cut.loadToGPU({ device }), 'TRUNCATED');
  cut.close();
});
