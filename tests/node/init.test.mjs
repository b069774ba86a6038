// Before and around init(). The tests run in order, in a process that has not called it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { modelFixture } from '../support/fixtures.mjs';

const tensorferry = await import('tensorferry');
const location = { dtype: 'F16', shape: [1] };
const one = Uint16Array.of(0x3c00);

test('synchronous functions throw NOT_INITIALIZED', () => {
  const calls = {
    loadTensorToCPU: [one, location],
    convertF16ToF32CPU: [one],
    encodeTensor: ['F16', new Float32Array(1)],
    dtypeInfo: ['F16'],
    tensorByteSize: ['F16', 1],
    isPackedQ4K: [location],
    memoryStats: [],
  };
  for (const [name, args] of Object.entries(calls))
    assert.throws(() => tensorferry[name](...args), { code: 'NOT_INITIALIZED', message: /init\(\)/ }, name);
});

test('a module that does not compile is an error, which a later call can put right', async () => {
  await assert.rejects(tensorferry.init({ wasm: new Uint8Array(8) }), { code: 'NOT_INITIALIZED' });
});

test('an async function initializes by itself, and the CPU path never looks for WebGPU', async () => {
  const touched = [];
  const get = (name) => () => void touched.push(name);
  globalThis.navigator ??= {};
  Object.defineProperty(navigator, 'gpu', { get: get('gpu') });
  Object.defineProperty(globalThis, 'GPUBuffer', { get: get('GPUBuffer') });

  const model = await tensorferry.openModel(modelFixture('gguf-mixed').path);
  let count = 0;
  for await (const { data } of model.streamToCPU({ output: 'f16' })) count += data instanceof Uint16Array;
  assert.deepEqual([count, model.plan().tensors.length], [model.tensors.size, model.tensors.size]);
  model.close();
  assert.deepEqual(tensorferry.loadTensorToCPU(one, location), Float32Array.of(1));
  assert.deepEqual(touched, []);
});
