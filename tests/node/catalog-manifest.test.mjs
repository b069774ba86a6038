import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { assertProblem, dropped, fixtureFiles, listModel, refuses } from '../support/catalog.mjs';
import { modelFixture } from '../support/fixtures.mjs';

const shards = [
  { filename: 'a.bin', size: 8 },
  { fileName: 'b.bin', size: 16 },
];
const location = (more) => ({ shard: 0, offset: 0, size: 4, shape: [2], dtype: 'F16', ...more });
const manifest = (tensors, more, sideFiles) =>
  dropped({ 'manifest.json': { version: 1, shards, tensors, ...more }, ...sideFiles });

test('a manifest opens without its shards, and keeps spans and storage', async () => {
  const text = fixtureFiles('manifest')['manifest.json'];
  const written = JSON.parse(text);
  const { format, metadata, tensors } = await listModel(text);
  assert.deepEqual(
    [format, metadata.get('totalSize'), metadata.has('tensors')],
    ['rdrr', written.totalSize, false],
  );
  assert.deepEqual([...tensors.keys()], Object.keys(modelFixture('manifest').tensors));
  for (const [name, { spans, storage, role, shardIndex }] of tensors) {
    const source = written.tensors[name];
    assert.deepEqual([spans, storage, role], [source.spans, source.storage, source.role]);
    assert.equal(shardIndex, source.shard ?? source.spans[0].shardIndex);
  }
});

test('aliases are normalised, a role is inferred only when absent, and tied weights may share bytes', async () => {
  const spans = [
    { shard: 0, offset: 6, size: 2 },
    { shard: 1, offset: 0, size: 2 },
  ];
  const { tensors } = await listModel(
    manifest({
      cut: {
        size: 4,
        shape: [2],
        dtype: 'bf16',
        spans,
        layout: 'column',
        originalShape: [1, 2],
        group: 'head',
      },
      'norm.weight': location(),
      'lm_head.weight': location({ role: 'conv' }),
      later: location({ shard: 1, offset: 2, dtype: 'WNA8O8' }),
    }),
  );
  assert.deepEqual(
    [...tensors.values()].map(({ name, role }) => [name, role]),
    [
      ['norm.weight', 'norm'],
      ['lm_head.weight', 'conv'],
      ['cut', 'other'],
      ['later', 'other'],
    ],
  );
  const { dtype, shardIndex, offset, layout, originalShape, group } = tensors.get('cut');
  assert.deepEqual(
    [dtype, shardIndex, offset, layout, originalShape, group],
    ['BF16', 0, 6, 'column', [1, 2], 'head'],
  );
  assert.deepEqual(
    tensors.get('cut').spans,
    spans.map(({ shard, ...rest }) => ({ shardIndex: shard, ...rest })),
  );
  assertProblem(tensors.get('later'), /"WNA8O8"/);
});

test('tensorsFile is preferred, and its entries may have only spans', async () => {
  const outside = { size: 4, shape: [2], dtype: 'F16', spans: [{ shardIndex: 1, offset: 3, size: 4 }] };
  const files = manifest(
    { inside: location() },
    { tensorsFile: 'tensors.json' },
    { 'tensors.json': { outside } },
  );
  const { tensors } = await listModel(files);
  assert.deepEqual(
    [...tensors.values()].map(({ name, shardIndex, offset }) => [name, shardIndex, offset]),
    [['outside', 1, 3]],
  );
  await refuses(files.slice(0, 1), 'NOT_FOUND', /tensors\.json/);
});

test('a per-row transform gets its scales as a companion', async () => {
  const sourceTransform = {
    kind: 'litert_rowwise_dequant',
    sourceDtype: 'INT8',
    scaleSource: { shard: 1, offset: 1, size: 8 },
  };
  const { tensors, storedTensors } = await listModel(
    manifest({ w: location({ shape: [2, 2], sourceTransform }) }),
  );
  assert.deepEqual([[...tensors.keys()], tensors.get('w').sourceTransform], [['w'], sourceTransform]);
  const [{ role, tensorId }] = tensors.get('w').storage.companions;
  const { dtype, shape, shardIndex, offset } = storedTensors.get(tensorId);
  assert.deepEqual([role, dtype, shape, shardIndex, offset], ['scales', 'F32', [2], 1, 1]);
  await refuses(
    manifest({ w: location({ shape: [4, 1], sourceTransform }) }),
    'SIZE_MISMATCH',
    /one f32 for each row/,
  );
});

test('a damaged manifest is an error that names the cause', async () => {
  const places = [
    [{ offset: -1 }, 'MALFORMED', /whole numbers/],
    [{ offset: 0.5 }, 'MALFORMED', /whole numbers/],
    [{ shard: 2 }, 'MALFORMED', /listed shard/],
    [{ offset: 5 }, 'MALFORMED', /pass the end of "a\.bin"/],
    [{ spans: [{ shard: 0, offset: 0, size: 3 }] }, 'SIZE_MISMATCH', /spans hold 3 bytes/],
    [{ shape: [3] }, 'SIZE_MISMATCH', /do not match shape/],
    [{ dtype: undefined }, 'MALFORMED', /no dtype/],
    [{ storage: { companions: [{ role: 'scales', tensorId: 'gone' }] } }, 'MALFORMED', /companion "gone"/],
  ];
  for (const [change, code, message] of places)
    await refuses(manifest({ w: location(change) }), code, message, { tensor: 'w' });
  await refuses(manifest({ v: location(), w: location({ offset: 3 }) }), 'MALFORMED', /overlap/);

  const tops = [
    [{ shards: [] }, 'MALFORMED', /no shards/],
    [{ shards: [{ filename: 'a.bin', size: 0 }] }, 'MALFORMED', /size above zero/],
    [{ shards: [{ ...shards[0], index: 1 }] }, 'MALFORMED', /should have index 0/],
    [{ shards: [shards[0], { ...shards[1], offset: 7 }] }, 'MALFORMED', /offset 8/],
    [{ shards: [{ ...shards[0], hash: 'abc' }] }, 'MALFORMED', /64 hex digits/],
    [{ shards: Array(65_536).fill(0) }, 'LIMIT_EXCEEDED', /65535 shards/],
    [{ totalSize: 25 }, 'SIZE_MISMATCH', /hold 24 bytes/],
    [{ tensors: undefined }, 'MALFORMED', /no map of tensor names/],
  ];
  for (const [change, code, message] of tops)
    await refuses(manifest({}, change), code, message, { file: 'manifest.json' });
});

test('a shard is opened when it is needed, and a missing or mismatched one is named', async (t) => {
  const tensors = { a: location(), b: location({ shard: 1 }) };
  const first = Uint8Array.of(0x00, 0x3c, 0x00, 0xc0, 0, 0, 0, 0);
  for (const [size, code] of [
    [undefined, 'NOT_FOUND'],
    [15, 'TRUNCATED'],
    [17, 'SIZE_MISMATCH'],
  ]) {
    const model = await openModel(
      manifest(tensors, {}, { 'a.bin': first, 'b.bin': size && new Uint8Array(size) }),
    );
    t.after(() => model.close());
    await assert.rejects(model.loadTensorToCPU('b'), { code, file: 'b.bin' });
    assert.deepEqual(await model.loadTensorToCPU('a'), Float32Array.of(1, -2));
  }
});

test('tied weights that share their bytes both load', async () => {
  const shard = Uint8Array.of(0x00, 0x3c, 0x00, 0xc0, 0, 0, 0, 0);
  const model = await openModel(manifest({ a: location(), b: location() }, {}, { 'a.bin': shard }));
  const loaded = [];
  for await (const { name, data } of model.streamToCPU()) loaded.push([name, ...data]);
  assert.deepEqual(loaded.sort(), [
    ['a', 1, -2],
    ['b', 1, -2],
  ]);
});
