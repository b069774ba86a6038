import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertProblem,
  contents,
  dropped,
  fixtureFiles,
  holding,
  listModel,
  refuses,
} from '../support/catalog.mjs';
import { modelFixture } from '../support/fixtures.mjs';
import { rawSafetensorsFile, safetensorsFile } from '../support/writers.mjs';

const INDEX = 'model.safetensors.index.json';
const entry = (begin, end, more) => ({
  dtype: 'U8',
  shape: [end - begin],
  data_offsets: [begin, end],
  ...more,
});

test('all 22 dtypes are listed and sized', async () => {
  const byBits = {
    4: 'F4',
    6: 'F6_E2M3 F6_E3M2',
    8: 'BOOL U8 I8 F8_E4M3 F8_E5M2 F8_E4M3FNUZ F8_E5M2FNUZ F8_E8M0',
    16: 'U16 I16 F16 BF16',
    32: 'U32 I32 F32',
    64: 'U64 I64 F64 C64',
  };
  const expected = Object.entries(byBits).flatMap(([bits, names]) =>
    names.split(' ').map((dtype) => [dtype, Number(bits), undefined]),
  );
  const { tensors } = await listModel(
    safetensorsFile({ tensors: expected.map(([dtype]) => ({ name: dtype, dtype, shape: [2, 4] })) }),
  );
  assert.deepEqual(
    [...tensors.values()].map(({ dtype, size, problem }) => [dtype, size, problem]),
    expected,
  );
  assert.equal(tensors.size, 22);
});

test('unaligned data, scalars, empty tensors and null metadata, in any key order', async () => {
  const header = {
    scalar: entry(3, 7, { dtype: 'F32', shape: [], note: 'ignored' }),
    __metadata__: null,
    marker: entry(3, 3, { dtype: 'F16', shape: [0, 5] }),
    ['__proto__']: entry(0, 3),
  };
  const file = rawSafetensorsFile(header, 7);
  const { format, metadata, tensors } = await listModel(file);
  assert.deepEqual([format, metadata.size], ['safetensors', 0]);
  assert.deepEqual(
    [...tensors.values()].map(({ name, shape, offset, size }) => [
      name,
      shape,
      offset - file.headerSize,
      size,
    ]),
    [
      ['__proto__', [3], 0, 3],
      ['marker', [0, 5], 3, 0],
      ['scalar', [], 3, 4],
    ],
  );
  assert.equal((await listModel(rawSafetensorsFile({}))).tensors.size, 0);
});

test('no header length is mistaken for the start of another format', async () => {
  for (const length of [0x3c, 0x7b, 0x120, 0x280, 0x4b50, 0x8b1f]) {
    const { metadata } = await listModel(
      rawSafetensorsFile('{"__metadata__":{"é":"\\u4e16"}}'.padEnd(length - 1)),
    );
    assert.deepEqual([...metadata], [['é', '世']]);
  }
});

test('an unknown dtype is listed with a problem', async () => {
  const { tensors } = await listModel(
    rawSafetensorsFile({ a: entry(0, 2, { dtype: 'F3' }), b: entry(2, 4, { dtype: 'Q4_K' }) }, 4),
  );
  assertProblem(tensors.get('a'), /"F3" is not a safetensors type/);
  assertProblem(tensors.get('b'), /"Q4_K" is not a safetensors type/);
});

test('a damaged header is an error that names the cause', async () => {
  const cases = [
    [{ a: entry(0, 4, { shape: [5] }) }, 4, 'SIZE_MISMATCH', /"a": 4 bytes do not match shape \[5\] of U8/],
    [{ a: entry(0, 2, { dtype: 'F4', shape: [3] }) }, 2, 'SIZE_MISMATCH', /shape \[3\] of F4/],
    [{ a: entry(0, 4), b: entry(3, 5) }, 5, 'MALFORMED', /overlap/],
    [{ a: entry(0, 4), b: entry(5, 6) }, 6, 'MALFORMED', /belong to no tensor/],
    [{ a: entry(0, 4) }, 3, 'TRUNCATED', /cut short/],
    [{ a: entry(4, 0) }, 4, 'MALFORMED', /data_offsets/],
    [{ a: entry(0, 2 ** 53) }, 4, 'MALFORMED', /data_offsets/],
    [{ a: entry(0, 4, { shape: [-4] }) }, 4, 'MALFORMED', /shape/],
    [{ a: entry(0, 0, { shape: [2 ** 32, 2 ** 32] }) }, 0, 'MALFORMED', /shape/],
    [{ a: 1 }, 0, 'MALFORMED', /needs a dtype/],
    [
      `{"a":${JSON.stringify(entry(0, 1))},"a":${JSON.stringify(entry(1, 2))}}`,
      2,
      'MALFORMED',
      /two tensors/,
    ],
    ['{"a":}', 0, 'MALFORMED', /JSON is broken/],
    [`{"a":${'['.repeat(100_000)}`, 0, 'LIMIT_EXCEEDED', /deeper than 64/],
  ];
  for (const [header, size, code, message] of cases)
    await refuses(rawSafetensorsFile(header, size), code, message);
  await refuses(holding('a').bytes().fill(0xff, 0, 8), 'LIMIT_EXCEEDED', /bytes in a header/);
});

test('a sharded model is the same from its index, its folder and any shard', async () => {
  const { folder, path, tensors } = modelFixture('safetensors-sharded');
  const files = fixtureFiles('safetensors-sharded');
  const { weight_map, metadata } = JSON.parse(files[INDEX]);
  const whole = await listModel(path);
  assert.equal(whole.metadata.get('total_size'), metadata.total_size);
  for (const name of Object.keys(tensors)) {
    assert.equal(whole.tensors.get(name).shardIndex + 1, Number(/\d+/.exec(weight_map[name])));
  }
  for (const source of [folder, dropped(files).reverse(), `${folder}/model-00002-of-00003.safetensors`]) {
    assert.deepEqual(contents(await listModel(source)), contents(whole));
  }
  const unindexed = await listModel(dropped({ ...files, [INDEX]: undefined }));
  assert.deepEqual([...unindexed.tensors], [...whole.tensors]);
});

test('the index decides between copies, and a missing or mismatched shard is named', async () => {
  const model = (weight_map, more) =>
    dropped({
      [INDEX]: { weight_map },
      one: holding('a', 'both'),
      two: holding('both', 'unlisted'),
      ...more,
    });
  const map = { a: 'one', both: 'two' };
  const { tensors } = await listModel(model(map));
  assert.deepEqual(
    [...tensors.values()].map(({ name, shardIndex }) => [name, shardIndex]),
    [
      ['a', 0],
      ['both', 1],
      ['unlisted', 1],
    ],
  );

  await refuses(model(map, { two: undefined }), 'NOT_FOUND', /two/, { file: 'two' });
  await refuses(model(map, { two: holding('b') }), 'MALFORMED', /does not hold it/, {
    file: 'two',
    tensor: 'both',
  });
  await refuses(model(map, { two: holding('both').read(0, 66) }), 'TRUNCATED', /cut short/, { file: 'two' });
  await refuses(model(map, { two: {} }), 'MALFORMED', /not in the format/, { file: 'two' });
  await refuses(model({ a: 1 }), 'MALFORMED', /no file name/);
  await refuses(model({}), 'MALFORMED', /names no tensors/);
});

test('an index of 50,000 entries opens', async () => {
  const names = Array.from(
    { length: 50_000 },
    (_, i) => `model.layers.${i >> 9}.mlp.experts.${i & 511}.up_proj.weight`,
  );
  const files = {
    [INDEX]: {
      weight_map: Object.fromEntries(names.map((name, i) => [name, `${Math.floor(i / 10_000)}.bin`])),
    },
  };
  for (let i = 0; i < 5; i++) files[`${i}.bin`] = holding(...names.slice(i * 10_000, (i + 1) * 10_000));
  assert.deepEqual([...(await listModel(dropped(files))).tensors.keys()], names);
});
