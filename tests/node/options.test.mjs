// A malformed option is INVALID_ARGUMENT, and never something else in silence.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { loadTensorToCPU, memoryStats, openModel, shouldUseFusedQ4K } from 'tensorferry';
import { modelFixture, modelNames } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';
import { ggufFile } from '../support/writers.mjs';

const location = { dtype: 'F32', shape: [3, 4, 2] };
const model = await openModel(ggufFile({ tensors: [{ name: 'w', ...location }] }).bytes());
after(() => model.close());

const naming = (option) => ({ code: 'INVALID_ARGUMENT', message: new RegExp(`\`(\\w+\\.)?${option}`) });
const eachOf = (table) =>
  Object.entries(table).flatMap(([option, values]) => values.map((value) => [option, { [option]: value }]));
const NOT_INDICES = [Number.NaN, Infinity, -1, 0.5, '1', 1n, true, {}];
const NOT_FLAGS = [1, 0, 'true', Number.NaN, {}];

test('a malformed part is refused, from a model and in hand', async () => {
  const parts = eachOf({
    expert: [...NOT_INDICES, [1], 3],
    experts: [1, '1', new Set([1]), [3], Array(1), ...NOT_INDICES.map((index) => [0, index])],
    rows: [[5, 9, 20], [0, 1, 2], [1], [], 1, '01', [2, 1], [0, 13], ...NOT_INDICES.map((end) => [0, end])],
    rowIndices: [1, [12], [null], ...NOT_INDICES.map((index) => [index])],
    output: ['F32', 'values', 'argCount', 'constructor', '', 0, () => 'f32'],
    out: [0, '', false],
    q4kLayout: ['column', 0],
    target: [{}],
  });
  parts.push(['rows', { rows: [0, 1], rowIndices: [0] }], ['expert', { expert: 0, experts: [0] }]);
  for (const [option, options] of parts) {
    const expected = naming(option.replace('experts', 'expert'));
    await assert.rejects(model.loadTensorToCPU('w', options), expected);
    assert.throws(() => loadTensorToCPU(new Float32Array(24), location, 'w', options), expected);
  }
  const others = eachOf({
    stored: NOT_FLAGS,
    onProgress: [1],
    signal: [{}, 1],
    fuse: [{}],
    companions: [{}],
  });
  for (const [option, options] of [...others, ['options', 'f16']])
    await assert.rejects(model.loadTensorToCPU('w', options), naming(option));
});

test('a whole-model call refuses what is malformed, or is for one tensor', async () => {
  const shared = eachOf({
    expert: [0],
    experts: [[0]],
    rows: [[0, 1]],
    rowIndices: [[0]],
    stored: [true],
    out: [new Float32Array(24)],
    target: [{ buffer: {} }],
    filter: ['w', /w/, new Set(['w']), [0], false],
    output: ['f64', () => 'f64'],
  });
  for (const [option, config] of shared)
    await assert.rejects(model.streamToCPU(config).next(), naming(option));
  const routing = eachOf({
    split: NOT_FLAGS,
    pack: NOT_FLAGS,
    keepF32Weights: NOT_FLAGS,
    useFusedQ4K: NOT_FLAGS,
    allowF32UpcastNonMatmul: NOT_FLAGS,
    decodeOn: ['GPU', 1],
    q4kMaterializationMode: ['both', 'toString'],
    q4kFusedRoles: ['matmul', ['matrix'], [1]],
    gpuCapabilities: [true, { hasF16: 'yes' }],
    loaderDebug: [true, { preferCpuDequant: 1 }],
    device: [{}, 'gpu'],
  });
  for (const [option, config] of [...shared, ...routing])
    assert.throws(() => model.plan(config), naming(option));
  assert.throws(() => shouldUseFusedQ4K(location, { useFusedQ4K: 'yes' }), naming('useFusedQ4K'));
});

test('keys that are not ours, and options that are undefined or null, are allowed', async () => {
  const config = { engine: { layers: 1n }, expert: undefined, rows: null, split: null, filter: null };
  assert.equal(model.plan(config).gpuBytes, 96);
  assert.equal((await model.loadTensorToCPU('w', config)).length, 24);
});

test('a number that is not finite in a location is refused', () => {
  const transform = { kind: 'affine_dequant', sourceDtype: 'INT8', scale: 0.5, zeroPoint: 1 };
  const load = (more, outer) =>
    loadTensorToCPU(Int8Array.of(5), {
      dtype: 'F16',
      shape: [1],
      sourceTransform: { ...transform, ...more },
      ...outer,
    });
  assert.deepEqual(load(), Float32Array.of(2));
  for (const value of [Number.NaN, Infinity]) {
    assert.throws(() => load({ zeroPoint: value }), { code: 'INVALID_ARGUMENT', message: /zeroPoint/ });
    assert.throws(() => load({ scale: value }), { code: 'INVALID_ARGUMENT', message: /scale/ });
    assert.throws(() => load({}, { size: value }), naming('size'));
  }
  for (const [option, outer] of eachOf({ layout: ['col'], bigEndian: NOT_FLAGS }))
    assert.throws(() => load({}, outer), naming(option));
});

test('plan() and the tensors are the same after close()', async () => {
  for (const name of modelNames) {
    const closing = await openModel(modelFixture(name).path);
    const describe = () => [
      [...closing.tensors],
      ...['raw', 'f16'].map((output) => closing.plan({ output })),
    ];
    const before = describe();
    closing.close();
    assert.deepEqual(describe(), before, name);
  }
});

test('a model that is dropped without close() gives its memory back', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const tensors = Array.from({ length: 5000 }, (_, i) => ({ name: `t${i}`, dtype: 'F32', shape: [1] }));
  const grown = (
    (before) => () =>
      memoryStats().heapUsedBytes - before
  )(memoryStats().heapUsedBytes);
  await (async () => {
    const dropped = await openModel(ggufFile({ tensors }).bytes());
    await dropped.loadTensorToCPU('t1');
    assert.ok(grown() > 200_000);
  })();
  await until(() => collect() || grown() < 10_000);
});
