// rowIndices and experts, from a model and from bytes in hand; fuse and order on the CPU.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTensorToCPU, openModel } from 'tensorferry';
import { firstDifference, seeded } from '../support/compare.mjs';
import { modelFixture, modelNames } from '../support/fixtures.mjs';
import { fusedValues, hasRows, picked } from '../support/weights.mjs';
import { ggufFile, safetensorsFile } from '../support/writers.mjs';

const assertSame = (actual, expected, label) =>
  assert.equal(firstDifference(actual, expected, { signedZeros: false }), undefined, label);

async function collect(stream) {
  const items = [];
  for await (const { name, data } of stream) items.push([name, data]);
  return items;
}

for (const fixture of modelNames) {
  test(`${fixture}: scattered rows, experts and fusions have the library's values`, async () => {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    const random = seeded(3);
    const some = (count) => [count - 1, random(count), 0, count - 1, random(count)];
    for (const [name, tensor] of Object.entries(tensors)) {
      const { shape, values } = tensor;
      const location = model.tensors.get(name);
      if (!values.length || !hasRows(location)) continue;
      const raw = await model.loadTensorToCPU(name, { output: 'raw' });
      const check = async (part, expected) => {
        const label = `${name} ${JSON.stringify(part)}`;
        const options = { ...part, output: 'f32' };
        assertSame(await model.loadTensorToCPU(name, options), expected, label);
        assertSame(
          loadTensorToCPU(raw, location, name, { ...options, companions: raw.companions }),
          expected,
          label,
        );
      };
      const width = shape.at(-1) ?? 1;
      const rowIndices = some(values.length / width);
      await check({ rowIndices }, picked(values, width, rowIndices));
      await check({ rowIndices: [] }, []);
      await check({ rows: [0, 1] }, picked(values, width, [0]));
      if (shape.length > 2) {
        const experts = some(shape[0]);
        const expertRows = values.length / width / shape[0];
        await check({ experts: Uint32Array.from(experts) }, picked(values, expertRows * width, experts));
        const lastRows = experts.flatMap((expert) =>
          [expertRows - 1, 0].map((row) => expert * expertRows + row),
        );
        await check({ experts, rowIndices: [expertRows - 1, 0] }, picked(values, width, lastRows));
      }
      const fuse = { twice: [name, name] };
      const [[, twice]] = await collect(model.streamToCPU({ fuse, filter: ['twice'], output: 'f32' }));
      assertSame(twice, fusedValues([tensor, tensor], location.layout === 'column'), `${name} twice`);
    }
    model.close();
  });
}

const counting = (name, shape, from) => ({
  name,
  dtype: 'F32',
  shape,
  data: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => from + i),
});
const layer = safetensorsFile({
  tensors: [
    counting('q', [2, 2], 0),
    counting('norm', [2], 50),
    counting('k', [1, 2], 10),
    counting('q_bias', [2], 20),
    counting('k_bias', [1], 30),
    counting('wide', [1, 3], 40),
    { name: 'empty', dtype: 'F32', shape: [0, 2] },
    { name: 'half', dtype: 'F16', shape: [1, 2], data: Uint16Array.of(0x3c00, 0x4000) },
  ],
}).bytes();
const listed = async (model, options) =>
  (await collect(model.streamToCPU(options))).map(([name, data]) => [name, ...data]);

test('a fused weight takes the place of its tensors, and is chosen by its name or by theirs', async () => {
  const model = await openModel(layer);
  const fuse = { kq: ['k', 'empty', 'q', 'half'], bias: ['q_bias', 'k_bias'] };
  const [kq, bias, norm] = [
    ['kq', 10, 11, 0, 1, 2, 3, 1, 2],
    ['bias', 20, 21, 30],
    ['norm', 50, 51],
  ];
  assert.deepEqual((await listed(model, { fuse })).sort(), [bias, kq, norm, ['wide', 40, 41, 42]]);
  assert.deepEqual(await listed(model, { fuse, filter: ['k_bias', 'norm', 'kq', 'q'] }), [bias, norm, kq]);
  assert.deepEqual(await listed(model, { fuse, filter: ({ name }) => name === 'k' }), [kq]);
  assert.deepEqual(await listed(model, { fuse: { q: ['q', 'k'] }, filter: ['q'] }), [
    ['q', 0, 1, 2, 3, 10, 11],
  ]);
  const { tensors, fetchBytes } = model.plan({ fuse, filter: ['kq'], output: 'f16' });
  assert.deepEqual([tensors.map(({ name, gpuBytes }) => [name, gpuBytes]), fetchBytes], [[['kq', 16]], 28]);
  model.close();
});

test('tensors that cannot be fused are refused by name, and plan() lists them', async () => {
  const model = await openModel(layer);
  const refusals = [
    [{ fuse: { x: ['q', 'absent'] } }, 'NOT_FOUND', /"absent"/],
    [{ fuse: { x: ['q', 'wide'] } }, 'INVALID_ARGUMENT', /"wide".*"q".*row length/],
    [{ fuse: { x: ['q', 'norm'] } }, 'INVALID_ARGUMENT', /"norm".*row length/],
    [{ fuse: { x: ['q', 'half'] }, output: 'raw' }, 'INVALID_ARGUMENT', /"half".*type/],
    [{ fuse: { norm: ['q', 'k'] } }, 'INVALID_ARGUMENT', /another tensor/],
    ...[{ x: [] }, { x: 'q' }, { x: [1] }, ['q'], new Map([['x', ['q']]]), 'q'].map((fuse) => [
      { fuse },
      'INVALID_ARGUMENT',
      /`fuse`/,
    ]),
  ];
  for (const [options, code, message] of refusals)
    await assert.rejects(model.streamToCPU(options).next(), { code, message });
  const { unloadable } = model.plan({ fuse: { x: ['q', 'wide'] } });
  assert.deepEqual(
    unloadable.map(({ name, code }) => [name, code]),
    [['x', 'INVALID_ARGUMENT']],
  );
  model.close();
});

test('fused codes share a scale for the whole tensor only if it is the same for all', async () => {
  const scaled = (name, scale) => [
    { name: `${name}.weight`, dtype: 'F8_E4M3', shape: [2, 2], data: new Uint8Array(4).fill(0x38) },
    { name: `${name}.weight_scale`, dtype: 'F32', shape: [], data: Float32Array.of(scale) },
  ];
  const file = safetensorsFile({ tensors: [...scaled('a', 2), ...scaled('b', 2), ...scaled('c', 3)] });
  const model = await openModel(file.bytes(), { config: { quantization_config: { quant_method: 'fp8' } } });
  const fused = (other, output) =>
    collect(model.streamToCPU({ fuse: { x: ['a.weight', other] }, filter: ['x'], output }));
  const [[, raw]] = await fused('b.weight', 'raw');
  const location = { dtype: 'F8_E4M3', shape: [4, 2] };
  assertSame(loadTensorToCPU(raw, location, '', { companions: raw.companions }), Array(8).fill(2));
  await assert.rejects(fused('c.weight', 'raw'), { code: 'INVALID_ARGUMENT', message: /`scales` differs/ });
  assertSame((await fused('c.weight', 'f32'))[0][1], [2, 2, 2, 2, 3, 3, 3, 3]);
  model.close();
});

test('a list of names is the order of a stream, unless the source cannot go back', async () => {
  const tensors = Array.from({ length: 40 }, (_, i) => ({
    name: `t${i}`,
    dtype: 'F32',
    shape: [i % 5 === 0 ? 0 : i % 7 ? 8 : 700_000],
  }));
  const blob = new Blob([ggufFile({ tensors }).bytes()]);
  const filter = tensors.map((_, i) => `t${(i * 17) % 40}`);
  const namesFrom = async (source) => {
    const model = await openModel(source);
    const names = (await collect(model.streamToCPU({ filter }))).map(([name]) => name);
    model.close();
    return names;
  };
  assert.deepEqual(await namesFrom(blob), filter);
  const streamed = await namesFrom(blob.stream());
  assert.notDeepEqual(streamed, filter);
  assert.deepEqual(streamed.sort(), filter.toSorted());
});

test('a selection that repeats itself past a limit is refused at once', async () => {
  const model = await openModel(
    ggufFile({ tensors: [{ name: 'e', dtype: 'F32', shape: [2, 2, 65536] }] }).bytes(),
  );
  const zeros = (count) => new Uint8Array(count);
  for (const part of [{ experts: zeros(2000), rowIndices: zeros(2000) }, { experts: zeros(600_000) }])
    await assert.rejects(model.loadTensorToCPU('e', part), { code: 'LIMIT_EXCEEDED', tensor: 'e' });
  model.close();
});
