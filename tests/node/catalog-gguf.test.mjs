import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertProblem,
  contents,
  dropped,
  fixtureFiles,
  listModel,
  refuses,
  seededSizes,
  streamOf,
} from '../support/catalog.mjs';
import { modelFixture } from '../support/fixtures.mjs';
import { ggufFile } from '../support/writers.mjs';

const vector = (name, length = 8, more = {}) => ({ name, dtype: 'F32', shape: [length], ...more });

test('metadata written by gguf-py has its types and values', async () => {
  const { format, metadata } = await listModel(modelFixture('gguf-mixed').path);
  assert.equal(format, 'gguf');
  const numbers = {
    uint8: [Uint8Array, 200],
    int8: [Int8Array, -100],
    uint16: [Uint16Array, 60_000],
    int16: [Int16Array, -30_000],
    uint32: [Uint32Array, 4_000_000_000],
    int32: [Int32Array, -2_000_000_000],
    float32: [Float32Array, 0.15625],
    float64: [Float64Array, 0.1],
    uint64: [BigUint64Array, 2n ** 64n - 1n],
    int64: [BigInt64Array, -(2n ** 63n)],
  };
  for (const [type, [ArrayType, value]] of Object.entries(numbers)) {
    assert.equal(metadata.get(`test.${type}`), value);
    assert.deepEqual(metadata.get(`test.array.${type}`), ArrayType.of(value, value - value));
  }
  assert.equal(metadata.get('test.bool'), true);
  assert.deepEqual(metadata.get('test.array.bool'), [true, false]);
  assert.deepEqual(metadata.get('test.array.string'), ['grüße, 世界 🦙', '']);
  assert.equal(metadata.get('test.bom'), '\uFEFFstarts with a BOM');
  assert.deepEqual(metadata.get('tokenizer.ggml.tokens').slice(-3), ['\uFEFF', '\uFEFFusing', 'a\0b']);
  assert.deepEqual(metadata.get('test.nested.numbers'), [Int32Array.of(1, 2, 3), Int32Array.of(-4)]);
});

test('every version and byte order gives the same metadata and shapes', async () => {
  const long = `\uFEFF${'é'.repeat(2000)}`;
  const metadata = [
    ['repeated', 'u8', 1],
    ['i16', 'i16', -2],
    ['nan', 'f32', NaN],
    ['long', 'string', long],
    ['none', 'array', ['string', []]],
    ['blank', 'array', ['string', ['']]],
    ['zeros', 'array', ['string', ['\0', long]]],
    [
      'nested',
      'array',
      [
        'array',
        [
          ['f64', [1.5, -0]],
          ['string', ['"a"\\', long]],
          ['u64', [2n ** 60n]],
          ['i32', []],
        ],
      ],
    ],
    ['repeated', 'string', 'last'],
  ];
  const expected = new Map([
    ['repeated', 'last'],
    ['i16', -2],
    ['nan', NaN],
    ['long', long],
    ['none', []],
    ['blank', ['']],
    ['zeros', ['\0', long]],
    ['nested', [Float64Array.of(1.5, -0), ['"a"\\', long], BigUint64Array.of(2n ** 60n), new Int32Array()]],
  ]);
  for (const [version, bigEndian] of [[1], [2], [3], [3, true]]) {
    const name = 'blk.0.attn_q.weight';
    const file = ggufFile({
      version,
      bigEndian,
      metadata,
      tensors: [{ name, dtype: 'Q8_0', shape: [2, 3, 64] }],
    });
    const model = await listModel(file);
    assert.deepEqual(new Map(model.metadata), expected);
    const place = {
      shardIndex: 0,
      offset: file.offsets.get(name),
      size: 12 * 34,
      ...(bigEndian && { bigEndian }),
    };
    assert.deepEqual(model.tensors.get(name), {
      name,
      dtype: 'Q8_0',
      shape: [2, 3, 64],
      role: 'matmul',
      ...place,
    });
  }
});

test('tokens that are not UTF-8 are replaced one by one, and their bytes stay available', async () => {
  const tokens = [Uint8Array.of(0xe2, 0x82), Uint8Array.of(0xac), Uint8Array.of(0x41)];
  const metadata = [
    ['tokens', 'array', ['string', tokens]],
    ['one', 'string', tokens[0]],
    ['number', 'array', ['u8', [1]]],
  ];
  const model = await listModel(ggufFile({ metadata }));
  assert.deepEqual(model.metadata.get('tokens'), ['\uFFFD', '\uFFFD', 'A']);
  assert.deepEqual(model.metadataBytes('tokens'), tokens);
  assert.deepEqual(model.metadataBytes('one'), tokens[0]);
  assert.equal(model.metadataBytes('number'), undefined);
  assert.equal(model.metadataBytes('absent'), undefined);
});

test('the maps are read-only, and do not depend on the bytes that were passed', async () => {
  const bytes = ggufFile({ metadata: [['a', 'array', ['string', ['x']]]], tensors: [vector('t')] }).bytes();
  const { metadata, tensors } = await listModel(bytes);
  bytes.fill(0);
  for (const map of [metadata, tensors]) {
    assert.ok(map instanceof Map);
    for (const method of ['set', 'delete', 'clear']) assert.throws(() => map[method]('a', 1), TypeError);
  }
  assert.throws(() => tensors.get('t').shape.push(1), TypeError);
  assert.equal(metadata.get('a'), metadata.get('a'));
  const visited = [];
  metadata.forEach((value, key) => void visited.push([key, value]));
  assert.deepEqual([visited, [...metadata.values()]], [[['a', ['x']]], [['x']]]);
});

test('data starts at the alignment, whatever the length of the header', async () => {
  for (const alignment of [undefined, 1, 8, 16, 24, 64, 4096]) {
    for (let padding = 0; padding < 70; padding++) {
      const metadata = [['pad', 'string', 'x'.repeat(padding)]];
      const file = ggufFile({ alignment, metadata, tensors: [vector('a', 3), vector('b', 5)] });
      const { tensors } = await listModel(file);
      assert.deepEqual(new Map([...tensors].map(([name, { offset }]) => [name, offset])), file.offsets);
    }
  }
});

test('scalars, empty tensors and records out of order are listed in file order', async () => {
  const tensors = [
    vector('late', 8, { offset: 32 }),
    vector('scalar', 1, { shape: [], offset: 0 }),
    vector('empty', 0, { offset: 32 }),
  ];
  const model = await listModel(ggufFile({ tensors }));
  assert.deepEqual(
    [...model.tensors.values()].map(({ name, size }) => [name, size]),
    [
      ['scalar', 4],
      ['empty', 0],
      ['late', 32],
    ],
  );
});

test('unknown and retired types are listed with a problem, beside usable tensors', async () => {
  const odd = (name, dtype) => ({ name, dtype, shape: [128], size: 34 });
  const { tensors } = await listModel(
    ggufFile({ tensors: [odd('fork', 142), odd('old', 31), vector('fine')] }),
  );
  assert.deepEqual(
    [...tensors.values()].map(({ dtype, size }) => [dtype, size]),
    [
      ['UNKNOWN_142', undefined],
      ['Q4_0_4_4', undefined],
      ['F32', 32],
    ],
  );
  assertProblem(tensors.get('fork'), /type 142 is unknown/);
  assertProblem(tensors.get('old'), /retired type 31/);
  assert.equal(tensors.get('fine').problem, undefined);
});

test('type 42 in blocks of 34 bytes is named, even where padding hides it or it ends the file', async () => {
  const q2 = (name, rows, blockBytes) => ({
    name,
    dtype: 'Q2_0',
    shape: [rows, 128],
    size: rows * blockBytes,
  });
  const foreign = await listModel(
    ggufFile({ tensors: [q2('small', 1, 34), q2('large', 65, 34), vector('fine')] }),
  );
  for (const name of ['small', 'large']) assertProblem(foreign.tensors.get(name), /128 values in 34 bytes/);
  assert.equal(foreign.tensors.get('fine').problem, undefined);
  assertProblem(
    (await listModel(ggufFile({ tensors: [q2('last', 65, 34)] }))).tensors.get('last'),
    /34 bytes/,
  );
  const mainline = await listModel(ggufFile({ tensors: [q2('small', 1, 36), q2('large', 65, 36)] }));
  assert.deepEqual(
    [...mainline.tensors.values()].map(({ problem }) => problem),
    [undefined, undefined],
  );
});

test('an NVFP4 weight is given its sibling scale', async () => {
  const { tensors } = await listModel(modelFixture('gguf-nvfp4').path);
  const scaledBy = (tensorId) => [{ role: 'scales', tensorId }];
  assert.deepEqual(tensors.get('blk.0.attn_q.weight').storage, {
    companions: scaledBy('blk.0.attn_q.scale'),
  });
  assert.deepEqual(tensors.get('blk.0.ffn_up_exps.weight').storage, {
    blockShape: [5, 128],
    companions: scaledBy('blk.0.ffn_up_exps.scale'),
  });
  assert.equal(tensors.get('blk.0.attn_k.weight').storage, undefined);
  const misfit = ggufFile({
    tensors: [{ name: 'x.weight', dtype: 'NVFP4', shape: [3, 2, 64] }, vector('x.scale', 2)],
  });
  assertProblem((await listModel(misfit)).tensors.get('x.weight'), /one for each expert/);
});

test('a damaged header is an error that names the cause', async () => {
  const nest = (depth) => (depth ? ['array', [nest(depth - 1)]] : ['u8', []]);
  const cases = [
    [{ version: 4 }, 'MALFORMED', /version 4/],
    [{ alignment: 0 }, 'MALFORMED', /general\.alignment is 0/],
    [{ metadata: [['general.alignment', 'string', '8']] }, 'MALFORMED', /not an integer/],
    [{ metadata: [['key', 13]] }, 'MALFORMED', /"key" has the unknown value type 13/],
    [{ metadata: [['key', 'array', ['u64', [], 2n ** 61n]]] }, 'LIMIT_EXCEEDED', /elements in an array/],
    [{ metadata: [['key', 'array', ['u64', [], 2 ** 25]]] }, 'LIMIT_EXCEEDED', /bytes in a header/],
    [{ metadata: [['key', 'array', nest(64)]] }, 'LIMIT_EXCEEDED', /64 nested arrays/],
    [{ metadata: [['k'.repeat(65_536), 'u8', 0]] }, 'LIMIT_EXCEEDED', /bytes in a name/],
    [{ tensors: [vector('a'), vector('a')] }, 'MALFORMED', /"a": two tensors have this name/],
    [{ tensors: [vector(Uint8Array.of(0xfe)), vector(Uint8Array.of(0xff))] }, 'MALFORMED', /same name/],
    [
      { tensors: [vector('a', 16), vector('b', 8, { offset: 32 })] },
      'MALFORMED',
      /"b": its bytes overlap those of "a"/,
    ],
    [{ tensors: [vector('a', 1, { offset: 4 })] }, 'MALFORMED', /not a multiple of 32/],
    [{ tensors: [{ name: 'a', dtype: 'Q4_K', shape: [2, 128] }] }, 'SIZE_MISMATCH', /not whole Q4_K blocks/],
    [{ tensors: [vector('a', 1, { shape: [2 ** 32, 2 ** 32], size: 0 })] }, 'MALFORMED', /below 2\^53/],
    [{ tensors: [vector('a', 2 ** 52, { size: 0 })] }, 'MALFORMED', /below 2\^53/],
    [{ tensors: [vector('a', 1, { shape: Array(65).fill(1) })] }, 'MALFORMED', /at most 64/],
    [{ tensors: [vector('a', 100, { size: 399 })] }, 'TRUNCATED', /has 463 bytes and needs at least 464/],
  ];
  for (const [model, code, message] of cases) await refuses(ggufFile(model), code, message);

  const wrapping = ggufFile({ tensors: [vector('a', 8, { offset: 2n ** 64n - 32n })] });
  await refuses(wrapping.read(0, 128), 'MALFORMED', /too large/);
  for (const [at, what] of [
    [8, /tensors/],
    [16, /metadata keys/],
  ]) {
    await refuses(
      ggufFile()
        .bytes()
        .fill(0xff, at, at + 8),
      'LIMIT_EXCEEDED',
      what,
    );
  }
  assert.equal((await listModel(ggufFile({ metadata: [['key', 'array', nest(63)]] }))).metadata.size, 1);
});

test('a 20 MB header opens from bytes and from a stream in any chunks', async () => {
  const tokens = Array.from({ length: 200_000 }, (_, i) => `▁${i}`.padEnd(50, '.'));
  const blob = 'x'.repeat(8_000_000);
  const metadata = [
    ['tokens', 'array', ['string', tokens]],
    ['blob', 'string', blob],
    ['last', 'u8', 7],
  ];
  const file = ggufFile({ metadata, tensors: [vector('a')] });
  assert.ok(file.headerSize > 20_000_000);
  for (const source of [file, streamOf(file.bytes(), seededSizes(1, 100_000))]) {
    const model = await listModel(source);
    assert.deepEqual([...model.metadata.values()], [tokens, blob, 7]);
    assert.equal(model.tensors.get('a').offset, file.offsets.get('a'));
  }
});

test('a split model is the same from any shard and from its folder', async () => {
  const { folder, tensors } = modelFixture('gguf-split');
  const whole = await listModel(folder);
  assert.deepEqual([...whole.tensors.keys()], Object.keys(tensors));
  assert.deepEqual([...new Set([...whole.tensors.values()].map(({ shardIndex }) => shardIndex))], [0, 1, 2]);
  assert.equal(whole.metadata.get('general.architecture'), 'llama');
  for (const name of Object.keys(fixtureFiles('gguf-split'))) {
    assert.deepEqual(contents(await listModel(`${folder}/${name}`)), contents(whole));
  }
});

test('a first shard may be empty, and a missing or mismatched shard is named', async () => {
  const shard = (number, tensors, { count = 2, total = 1 } = {}) =>
    ggufFile({
      metadata: [
        ['split.no', 'u16', number],
        ['split.count', 'u16', count],
        ['split.tensors.count', 'i32', total],
      ],
      tensors,
    });
  const [first, second] = ['m-00001-of-00002.gguf', 'm-00002-of-00002.gguf'];
  const withSecond = (file) => dropped({ [first]: shard(0, []), [second]: file });
  assert.equal((await listModel(withSecond(shard(1, [vector('a')])))).tensors.get('a').shardIndex, 1);
  assert.equal((await listModel(shard(0, [vector('a')], { count: 0 }))).tensors.size, 1);

  await refuses(withSecond(undefined), 'NOT_FOUND', /00002-of/, { file: second });
  await refuses(withSecond(shard(0, [vector('a')])), 'MALFORMED', /is shard 1 of 2/, { file: second });
  await refuses(withSecond(shard(1, [vector('a')], { total: 9 })), 'MALFORMED', /for 9 tensors/, {
    file: second,
  });
  await refuses(withSecond(shard(1, [])), 'MALFORMED', /hold 0 tensors, not 1/);
  await refuses(withSecond('<html></html>'), 'NOT_A_MODEL', /HTML/, { file: second });
  await refuses(shard(1, [vector('a')]), 'NOT_FOUND', /shard 2 of 2.*Pass all/);
});
