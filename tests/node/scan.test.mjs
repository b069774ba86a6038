// Judging a whole model: scanModel and diffModels.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { diffModels, planDiff, planScan, scanModel, storedSize } from 'tensorferry/inspect';
import { assertNear, floats } from '../support/analysis.mjs';
import { fixturePath, modelFixture, modelNames } from '../support/fixtures.mjs';
import { ggufFile } from '../support/writers.mjs';

const inMemory = (model) => openModel(ggufFile(model).bytes());

/** Runs a call, and checks that its progress rises to the total that was planned. */
async function withProgress(totalBytes, call) {
  const reports = [];
  const result = await call({ onProgress: (progress) => reports.push(progress) });
  for (const [index, report] of reports.entries()) {
    assert.equal(report.totalBytes, totalBytes);
    assert.ok(report.loadedBytes >= (reports[index - 1]?.loadedBytes ?? 0));
  }
  assert.equal(reports.at(-1).loadedBytes, totalBytes);
  return result;
}

for (const fixture of modelNames) {
  test(`a scan of ${fixture} agrees with its reference values, and it equals itself`, async () => {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    const plan = planScan(model);
    const scan = await withProgress(plan.fetchBytes, (options) => scanModel(model, options));
    assert.deepEqual([scan.tensors.length, scan.skipped], [plan.tensorCount, plan.skipped]);
    const rows = new Map(scan.tensors.map((row) => [row.name, row]));
    for (const [name, { values }] of Object.entries(tensors)) {
      const row = rows.get(name);
      const finite = values.filter(Number.isFinite).sort();
      assert.deepEqual(
        [row.valid, row.zeroCount, row.nanCount, row.valid + row.nanCount + row.infCount],
        [
          finite.length,
          finite.filter((value) => !value).length,
          values.filter(Number.isNaN).length,
          values.length,
        ],
      );
      if (!finite.length) continue;
      assert.ok(Math.fround(row.min) === finite[0] && Math.fround(row.max) === finite.at(-1), name);
      const mean = finite.reduce((sum, value) => sum + value, 0) / finite.length;
      const std = Math.sqrt(finite.reduce((sum, value) => sum + (value - mean) ** 2, 0) / finite.length);
      assertNear(row.mean, mean, 1e-6 * std);
      assertNear(row.std, std, 1e-6 * std);
    }
    const diff = await diffModels(model, await openModel(path));
    assert.equal(diff.tensors.length, plan.tensorCount);
    for (const { name, valid, maxError, nonFiniteChanges } of diff.tensors)
      assert.deepEqual([maxError, nonFiniteChanges], [valid ? 0 : NaN, 0], name);
    assert.deepEqual([...diff.metadata, ...diff.onlyInA, ...diff.onlyInB, ...diff.mismatched], []);
  });
}

test('a row says what a tensor is, and sizes count the scales', async () => {
  const names = ['blk.12.attn_q.weight', 'encoder/layer_3/query', 'conv1.fc2.weight'];
  const model = await inMemory({ tensors: names.map((name) => ({ name, dtype: 'Q4_0', shape: [2, 32] })) });
  const { tensors } = await scanModel(model);
  assert.deepEqual(
    tensors.map(({ layer, type, size, bits }) => [layer, type, size, bits]),
    [12, 3, undefined].map((layer) => [layer, 'Q4_0', 36, 4.5]),
  );
  assert.deepEqual((await scanModel(model, { filter: [names[2], names[0]] })).tensors, [
    tensors[2],
    tensors[0],
  ]);
  assert.equal(planScan(model, { filter: ({ name }) => name === names[1] }).fetchBytes, 36);
  await assert.rejects(scanModel(model, { filter: ['absent'] }), { code: 'NOT_FOUND' });
  await assert.rejects(scanModel(model, { filter: 'blk' }), { code: 'INVALID_ARGUMENT' });
  await assert.rejects(scanModel(model, { onTensor: 1 }), { code: 'INVALID_ARGUMENT' });
  await assert.rejects(diffModels(model, undefined), { code: 'INVALID_ARGUMENT' });

  const mlx = await openModel(modelFixture('mlx-affine').path);
  const sum = (tensors, sizeOf) => [...tensors.values()].reduce((total, tensor) => total + sizeOf(tensor), 0);
  assert.equal(
    sum(mlx.tensors, (tensor) => storedSize(mlx, tensor)),
    sum(mlx.storedTensors, ({ size }) => size),
  );
});

test('a tensor whose data cannot be decoded is listed, and the rest are measured', async () => {
  const { path } = modelFixture('gptq');
  const sound = await openModel(path);
  const tensor = [...sound.tensors.values()].find(({ storage }) =>
    storage?.companions.some(({ role }) => role === 'groupIndex'),
  );
  const { tensorId } = tensor.storage.companions.find(({ role }) => role === 'groupIndex');
  const bytes = readFileSync(fixturePath('models/gptq/model.safetensors'));
  bytes.writeInt32LE(1e6, sound.storedTensors.get(tensorId).offset);
  const broken = await openModel(bytes, {
    config: readFileSync(fixturePath('models/gptq/config.json'), 'utf8'),
  });
  for (const { tensors, skipped } of [await scanModel(broken), await diffModels(sound, broken)]) {
    assert.deepEqual(
      skipped.map(({ name, code }) => [name, code]),
      [[tensor.name, 'MALFORMED']],
    );
    assert.equal(tensors.length, sound.tensors.size - 1);
  }
});

test("a diff gives NumPy's figures, worst first", async () => {
  const numpy = JSON.parse(readFileSync(fixturePath('inspect.json'), 'utf8'));
  const [a, b] = await Promise.all(
    ['gguf-mixed', 'gguf-mixed-f16'].map((name) => openModel(modelFixture(name).path)),
  );
  const { fetchBytes, fetchBytesB } = planDiff(a, b);
  const { tensors } = await withProgress(fetchBytes + fetchBytesB, (options) => diffModels(a, b, options));
  const errorOf = (name) => numpy[name].comparison.relativeError;
  assert.deepEqual(
    tensors.map(({ name }) => name),
    [...a.tensors.keys()].sort((x, y) => errorOf(y) - errorOf(x)),
  );
  const scan = new Map((await scanModel(a)).tensors.map((row) => [row.name, row]));
  for (const row of tensors) {
    for (const [measure, expected] of Object.entries(numpy[row.name].comparison))
      assertNear(row[measure], expected, 1e-12 * expected);
    assert.deepEqual({ ...row, ...scan.get(row.name) }, row);
    assert.deepEqual([row.typeB, row.bitsB], ['F16', 16]);
  }
});

test('a diff lists what is missing or unlike, and puts new NaNs first', async () => {
  const unknown = { name: 'unknown', dtype: 999, shape: [4], size: 4 };
  const a = await inMemory({
    metadata: [
      ['same', 'u32', 7],
      ['nan', 'f32', NaN],
      ['tokens', 'array', ['string', ['a', 'b']]],
      ['ids', 'array', ['i32', [1, 2]]],
      ['gone', 'bool', true],
    ],
    tensors: [
      floats('far', 1, 2),
      floats('mask', 0, -Infinity, NaN),
      floats('broke', 1, 2),
      floats('grew', 0, 0),
      floats('reshaped', 1),
      floats('dropped', 1),
      unknown,
    ],
  });
  const b = await inMemory({
    metadata: [
      ['same', 'u64', 7n],
      ['nan', 'f32', NaN],
      ['tokens', 'array', ['string', ['a', 'c']]],
      ['ids', 'array', ['u8', [1, 2]]],
      ['new', 'string', ''],
    ],
    tensors: [
      floats('added', 1),
      floats('reshaped', 1, 2),
      floats('grew', 0, 1),
      floats('broke', 1, NaN),
      floats('mask', 0, -Infinity, NaN),
      floats('far', 1, 7),
      unknown,
    ],
  });
  const { tensors, ...headers } = await diffModels(a, b);
  assert.deepEqual(
    tensors.map(({ name, relativeError, nonFiniteCount, nonFiniteChanges }) => [
      name,
      relativeError,
      nonFiniteCount,
      nonFiniteChanges,
    ]),
    [
      ['broke', 0, 1, 1],
      ['grew', Infinity, 0, 0],
      ['far', 5 / Math.sqrt(5), 0, 0],
      ['mask', 0, 2, 0],
    ],
  );
  assert.deepEqual(headers, {
    onlyInA: ['dropped'],
    onlyInB: ['added'],
    mismatched: [{ name: 'reshaped', shapeA: [1], shapeB: [2] }],
    metadata: [
      { key: 'tokens', a: ['a', 'b'], b: ['a', 'c'] },
      { key: 'gone', a: true, b: undefined },
      { key: 'new', a: undefined, b: '' },
    ],
    skipped: [{ name: 'unknown', ...a.tensors.get('unknown').problem }],
  });
  assert.deepEqual(planDiff(a, b), { ...headers, fetchBytes: 36, fetchBytesB: 36, tensorCount: 4 });

  const some = await diffModels(a, b, { filter: ['added', 'far'] });
  assert.deepEqual([some.tensors.length, some.onlyInA, some.onlyInB], [1, [], ['added']]);
  await assert.rejects(diffModels(a, b, { filter: ['absent'] }), { code: 'NOT_FOUND' });
});
