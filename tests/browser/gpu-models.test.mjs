// Loading a whole model: choosing tensors, streaming, progress, and sharing a page.
import { gpuTests } from '../support/gpu-page.mjs';
import { ggufFile } from '../support/writers.mjs';

const WORKER = `
import { openModel } from '/dist/index.js';
import { fetchModel, readWeight, requestDevice } from '/tests/support/gpu.mjs';
const device = await requestDevice();
const model = await openModel((await fetchModel('gptq')).url);
const { tensors } = await model.loadToGPU({ device, output: 'f32', decodeOn: 'gpu' });
postMessage(await Promise.all([...tensors].map(async ([name, weight]) => [name, await readWeight(device, weight)])));`;

const many = Array.from({ length: 600 }, (_, i) => ({
  name: `t${i}`,
  dtype: 'Q8_0',
  shape: [1 + (i % 7), 32],
}));
const norms = ['a_norm', 'b_norm'].map((name) => ({ name, dtype: 'F16', shape: [64] }));
const gpuTest = gpuTests({
  files: {
    '/worker.mjs': WORKER,
    '/many.gguf': ggufFile({ tensors: many }),
    '/norms.gguf': ggufFile({ tensors: norms }),
  },
});

gpuTest('plan() foretells a load with a filter and an output for each tensor', async (t) => {
  const model = await t.openModel((await t.fetchModel('gguf-mixed')).url);
  const progress = [];
  const config = {
    device: t.device,
    filter: ({ dtype }) => dtype !== 'F32',
    output: ({ dtype }) => (dtype === 'Q4_K' ? 'raw' : 'f16'),
    onProgress: (event) => progress.push(event),
  };
  const plan = model.plan(config);
  const weights = await model.loadToGPU(config);
  const chosen = [...model.tensors.values()].filter(config.filter);
  t.assertEqual(
    [...weights.tensors.keys()],
    chosen.map(({ name }) => name),
  );
  t.assertEqual(
    [...weights.tensors.values()].map(({ label, dtype, buffer }) => [label, dtype, buffer.size]),
    plan.tensors.map(({ name, dtype, gpuBytes }) => [name, dtype, gpuBytes]),
  );
  for (const { name, dtype } of chosen)
    t.assertEqual(weights.tensors.get(name).dtype === 'q4k', dtype === 'Q4_K');
  t.assertEqual(
    [...t.device.liveBuffers].reduce((sum, { size }) => sum + size, 0),
    plan.gpuBytes,
  );

  const total = chosen.reduce((sum, { size }) => sum + size, 0);
  t.assertEqual([plan.fetchBytes, progress.at(-1).loadedBytes], [total, total]);
  progress.forEach(({ loadedBytes, totalBytes, tensor }, i) => {
    t.assertEqual(
      [totalBytes, weights.tensors.has(tensor), loadedBytes > (progress[i - 1]?.loadedBytes ?? 0)],
      [total, true, true],
    );
  });
  weights.destroy();
  await t.assertRejects(
    model.loadToGPU({ device: t.device, filter: [chosen[0].name, 'absent'] }),
    'NOT_FOUND',
  );
  t.assertEqual((await model.loadToGPU({ device: t.device, filter: [] })).tensors.size, 0);
  model.close();
});

gpuTest('auto decodes on the CPU for a fallback adapter, and widening warns once a load', async (t) => {
  const model = await t.openModel((await t.fetchModel('gguf-mixed')).url);
  const route = (config) =>
    model.plan({ ...config, filter: ({ dtype }) => dtype === 'Q4_K' }).tensors[0].route;
  t.assertEqual(t.device.adapterInfo.isFallbackAdapter, true);
  t.assertEqual([route({ device: t.device }), route({})], ['decode-on-cpu', 'decode-on-gpu']);
  model.close();

  const warnings = [];
  const halves = await t.openModel('/norms.gguf');
  const config = {
    device: t.device,
    allowF32UpcastNonMatmul: true,
    onWarning: (message) => warnings.push(message),
  };
  const weights = await halves.loadToGPU(config);
  t.assertEqual(
    [[...weights.tensors.values()].map(({ dtype }) => dtype), warnings.length],
    [['f32', 'f32'], 1],
  );
  weights.destroy();
  halves.close();
});

gpuTest('hundreds of tensors stream with the right values', async (t) => {
  const model = await t.openModel('/many.gguf');
  const seen = [];
  for await (const result of model.streamToGPU({ device: t.device, decodeOn: 'gpu' })) seen.push(result);
  t.assertEqual(new Set(seen.map(({ name }) => name)).size, 600);
  const expected = new Map();
  for await (const { name, data } of model.streamToCPU()) expected.set(name, data);
  await Promise.all(
    seen.map(async (result) =>
      t.assertSame(await t.consume(t.device, result), expected.get(result.name), result.name),
    ),
  );
  model.close();
});

gpuTest('leaving a stream early frees all but what was yielded', async (t) => {
  const model = await t.openModel('/many.gguf');
  const kept = [];
  for await (const result of model.streamToGPU({ device: t.device })) if (kept.push(result) === 2) break;
  t.assertSame(
    [...t.device.liveBuffers].map(({ label }) => label).sort(),
    kept.map(({ name }) => name).sort(),
  );
  for (const result of kept)
    t.assertSame(await t.consume(t.device, result), await model.loadTensorToCPU(result.name));
  model.close();
});

gpuTest('concurrent loads on two devices do not disturb each other, though one fails', async (t) => {
  const { url, tensors } = await t.fetchModel('gptq');
  const model = await t.openModel(url);
  const other = await t.requestDevice();
  const check = async (device, decodeOn) => {
    const weights = await model.loadToGPU({ device, output: 'f32', decodeOn });
    for (const [name, { values }] of Object.entries(tensors))
      t.assertSame(await t.readWeight(device, weights.tensors.get(name)), values, name);
    weights.destroy();
  };
  const foreign = t.filledBuffer(other, new Uint8Array(4));
  const failing = t.loadTensorToGPU(new Float32Array(1), { dtype: 'F32', shape: [1] }, '', {
    device: t.device,
    target: { buffer: foreign },
  });
  await Promise.all([
    check(t.device, 'gpu'),
    check(other, 'gpu'),
    t.assertRejects(failing, 'INVALID_ARGUMENT'),
    check(t.device, 'cpu'),
    check(t.device, 'gpu'),
  ]);
  t.assertEqual([other.uncapturedErrors, other.liveBuffers.size], [[], 1]);
  other.destroy();
  model.close();
});

gpuTest("the caller's errors stay in the caller's scope, and ours stay out of it", async (t) => {
  const { device } = t;
  const model = await t.openModel('/many.gguf');
  device.pushErrorScope('validation');
  const onProgress = () => device.createBuffer({ size: 4, usage: 0 }).destroy();
  (await model.loadToGPU({ device, onProgress })).destroy();
  t.assertEqual((await device.popErrorScope()) instanceof GPUValidationError, true);

  device.pushErrorScope('validation');
  const buffer = t.filledBuffer(device, new Uint8Array(128));
  buffer.destroy();
  await t.assertRejects(model.loadTensorToGPU('t0', { device, target: { buffer } }), 'INVALID_ARGUMENT');
  t.assertEqual(await device.popErrorScope(), null);
  model.close();
});

gpuTest('a worker loads a model', async (t) => {
  const { tensors } = await t.fetchModel('gptq');
  const worker = new Worker('/worker.mjs', { type: 'module' });
  const loaded = new Map(
    await new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => reject(new Error(message));
    }),
  );
  worker.terminate();
  for (const [name, { values }] of Object.entries(tensors)) t.assertSame(loaded.get(name), values, name);
});

gpuTest('200 cycles of open, load and close leave the heap flat and no buffer', async (t) => {
  const bytes = await (await fetch('/norms.gguf')).bytes();
  let warm;
  for (let cycle = 0; cycle < 200; cycle++) {
    const model = await t.openModel(bytes);
    (
      await model.loadToGPU({ device: t.device, output: 'f32', decodeOn: cycle % 2 ? 'gpu' : 'cpu' })
    ).destroy();
    model.close();
    t.assertEqual(t.device.liveBuffers.size, 0);
    if (cycle === 9) warm = t.memoryStats();
  }
  t.assertFlat(t.memoryStats(), warm);
});
