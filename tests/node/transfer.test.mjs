// However a tensor's bytes are cut, chosen and delivered, they arrive the same; and hashes are checked on the way.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { openModel } from 'tensorferry';
import { firstDifference, seeded } from '../support/compare.mjs';
import { modelFixture, readFixture } from '../support/fixtures.mjs';
import { ggufFile, patternBytes } from '../support/writers.mjs';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const shardName = (index) => `shard_0000${index}.bin`;

function manifestFiles(shards, tensors, served = shards) {
  const manifest = {
    version: 1,
    hashAlgorithm: 'sha256',
    totalSize: shards.reduce((sum, { length }) => sum + length, 0),
    shards: shards.map((bytes, i) => ({ filename: shardName(i), size: bytes.length, hash: sha256(bytes) })),
    tensors,
  };
  return [
    new File([JSON.stringify(manifest)], 'manifest.json'),
    ...served.map((bytes, i) => new File([bytes], shardName(i))),
  ];
}

function streamOf(bytes, random, longest) {
  let at = 0;
  return new ReadableStream({
    pull(controller) {
      const end = at + 1 + random(longest);
      controller.enqueue(bytes.slice(at, end));
      at = end;
      if (at >= bytes.length) controller.close();
    },
  });
}

async function collect(model, options) {
  const results = {};
  for await (const { name, data } of model.streamToCPU(options)) results[name] = data;
  return results;
}

const TINY_SHARDS = ['003c00c0803f0040', '40408040'].map((hex) => Buffer.from(hex, 'hex'));
const TINY_TENSORS = {
  'norm.weight': { shard: 0, offset: 0, size: 4, shape: [2], dtype: 'F16', role: 'norm' },
  'up_proj.weight': {
    size: 8,
    shape: [2, 2],
    dtype: 'BF16',
    role: 'matmul',
    spans: [
      { shardIndex: 0, offset: 4, size: 4 },
      { shardIndex: 1, offset: 0, size: 4 },
    ],
  },
};

test('the minimal manifest decodes', async () => {
  const model = await openModel(manifestFiles(TINY_SHARDS, TINY_TENSORS), { verify: true });
  assert.deepEqual(await collect(model), {
    'norm.weight': Float32Array.of(1, -2),
    'up_proj.weight': Float32Array.of(1, 2, 3, 4),
  });
  model.close();
});

test('a damaged shard fails every load that checks it, and leaves the others usable', async () => {
  const files = manifestFiles(TINY_SHARDS, TINY_TENSORS, [TINY_SHARDS[0], Buffer.from('40408041', 'hex')]);
  const model = await openModel(files);
  for (let attempt = 0; attempt < 2; attempt++)
    await assert.rejects(model.loadTensorToCPU('up_proj.weight'), { code: 'INTEGRITY', file: shardName(1) });
  assert.deepEqual(await model.loadTensorToCPU('norm.weight'), Float32Array.of(1, -2));
  model.close();
  const unchecked = await openModel(files, { verify: false });
  assert.deepEqual(await unchecked.loadTensorToCPU('up_proj.weight'), Float32Array.of(1, 2, 3, 16));
  unchecked.close();
});

test('`sha256` covers the whole file, though one tensor is loaded', async () => {
  const file = ggufFile({
    tensors: ['a', 'b', 'c'].map((name) => ({ name, dtype: 'I8', shape: [400_000] })),
  });
  const [good, damaged] = [file.bytes(), file.bytes().fill(0xff, -1)];
  for (const source of [(bytes) => new Blob([bytes]), (bytes) => streamOf(bytes, seeded(1), 90_000)]) {
    const [model, bad] = await Promise.all(
      [good, damaged].map((bytes) => openModel(source(bytes), { sha256: sha256(good) })),
    );
    const at = file.offsets.get('b');
    assert.deepEqual(await model.loadTensorToCPU('b', { output: 'raw' }), good.slice(at, at + 400_000));
    await assert.rejects(bad.loadTensorToCPU('b'), { code: 'INTEGRITY' });
    model.close();
    bad.close();
  }
});

test('random spans, in any order over three shards, give their bytes for any selection', async () => {
  for (let seed = 0; seed < 40; seed++) {
    const random = seeded(seed * 7919);
    const longest = seed % 8 ? 3000 : 1_500_000;
    const pieces = [];
    const tensors = {};
    const expected = {};
    for (let i = 0, count = 1 + random(5); i < count; i++) {
      const shape = [1 + random(9), 1 + random(longest / 2)];
      const size = shape[0] * shape[1];
      expected[`t${i}`] = patternBytes(i * 1001, i * 1001 + size);
      tensors[`t${i}`] = { dtype: 'U8', role: 'other', shape, size, spans: [] };
      for (let done = 0; done < size; ) {
        const span = { shardIndex: random(3), size: Math.min(size - done, 1 + random(longest * 2)) };
        tensors[`t${i}`].spans.push(span);
        pieces.splice(random(pieces.length + 1), 0, [
          span,
          expected[`t${i}`].subarray(done, done + span.size),
        ]);
        done += span.size;
      }
    }
    const parts = [0, 1, 2].map(() => [new Uint8Array(1)]);
    for (const [span, bytes] of pieces) {
      span.offset = parts[span.shardIndex].reduce((sum, { length }) => sum + length, 0);
      parts[span.shardIndex].push(bytes, new Uint8Array(random(2) * random(longest / 2)));
    }
    const model = await openModel(
      manifestFiles(
        parts.map((list) => Buffer.concat(list)),
        tensors,
      ),
      { verify: [undefined, true, false][seed % 3] },
    );
    const filter = Object.keys(tensors).filter(() => random(3));
    const rowsOf = async ([name, { shape }]) => {
      const start = random(shape[0]);
      const end = start + random(shape[0] - start + 1);
      const rows = await model.loadTensorToCPU(name, { rows: [start, end] });
      assert.ok(
        Buffer.compare(rows, expected[name].subarray(start * shape[1], end * shape[1])) === 0,
        `seed ${seed}, rows`,
      );
    };
    const [results] = await Promise.all([collect(model, { filter }), ...Object.entries(tensors).map(rowsOf)]);
    assert.deepEqual(Object.keys(results).sort(), filter);
    for (const name of filter) assert.ok(Buffer.compare(results[name], expected[name]) === 0, `seed ${seed}`);
    model.close();
  }
});

test('a forward-only stream in random chunks gives the chosen tensors, and refuses to go back', async () => {
  for (let seed = 0; seed < 12; seed++) {
    const random = seeded(seed * 7919);
    const tensors = Array.from({ length: 6 }, (_, i) => ({
      name: `t${i}`,
      dtype: 'I8',
      shape: [1 + random(random(3) ? 500 : 5e6)],
    }));
    const file = ggufFile({ tensors });
    const model = await openModel(streamOf(file.bytes(), random, 300_000));
    const chosen = tensors.filter((_, i) => i === 5 || random(2));
    const results = await collect(model, { output: 'raw', filter: chosen.map(({ name }) => name).reverse() });
    for (const { name, shape } of chosen) {
      const at = file.offsets.get(name);
      assert.ok(Buffer.compare(results[name], file.read(at, at + shape[0])) === 0, `seed ${seed}, ${name}`);
    }
    await assert.rejects(model.loadTensorToCPU('t0'), { code: 'INVALID_ARGUMENT', message: /stream/ });
    model.close();
  }
});

test('a stream gives scaled weights, wherever their scales lie', async () => {
  for (const name of ['gptq', 'ct-w4a16', 'mlx-affine']) {
    const { open, tensors } = modelFixture(name);
    const config = Buffer.from(readFixture(`models/${name}/config.json`)).toString();
    const model = await openModel(streamOf(readFixture(`models/${name}/${open}`), seeded(3), 700), {
      config,
    });
    const results = await collect(model, { output: 'f32' });
    for (const [tensor, { values }] of Object.entries(tensors))
      assert.equal(firstDifference(results[tensor], values), undefined, tensor);
    model.close();
  }
});

test('a load from inside a loop over a stream is refused, rather than left waiting for that loop', async () => {
  const file = ggufFile({ tensors: ['a', 'b', 'c'].map((name) => ({ name, dtype: 'I8', shape: [3e6] })) });
  const model = await openModel(streamOf(file.bytes(), seeded(1), 300_000));
  const seen = [];
  for await (const { name } of model.streamToCPU({ filter: ['a', 'b'] })) {
    if (seen.push(name) === 1)
      await assert.rejects(model.loadTensorToCPU('c'), { code: 'INVALID_ARGUMENT', message: /loop/ });
  }
  assert.deepEqual(seen, ['a', 'b']);
  assert.ok(
    Buffer.compare(
      await model.loadTensorToCPU('c', { output: 'raw' }),
      file.read(file.offsets.get('c'), file.size),
    ) === 0,
  );
  model.close();
});
