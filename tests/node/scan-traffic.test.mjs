// What a scan and a diff cost in requests, bytes and memory.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { memoryStats, openModel } from 'tensorferry';
import { compareTensors, diffModels, scanModel } from 'tensorferry/inspect';
import { startServer } from '../support/server.mjs';
import { ggufFile, safetensorsFile } from '../support/writers.mjs';

const server = await startServer();
after(() => server.close());

/** Opens files from the server, whose log then holds only what follows. */
async function served(...files) {
  server.reset();
  const paths = files.map((file) => {
    const path = `/${Object.keys(server.files).length}.gguf`;
    server.files[path] = file;
    return path;
  });
  const models = await Promise.all(paths.map((path) => openModel(server.url(path), { retries: 0 })));
  await server.idle();
  server.reset();
  const trafficOf = (index) => {
    const requests = server.log.filter(({ path }) => path === paths[index]);
    return { requests: requests.length, bytes: requests.reduce((sum, { bytesSent }) => sum + bytesSent, 0) };
  };
  return { models, trafficOf };
}

async function load(model) {
  for await (const _tensor of model.streamToCPU({ output: 'raw' }));
}

// 40 layers of 1.5 million values: 240 MiB as floats. Each tensor has its own values, so that a wrong pairing shows.
const NOISE = Int8Array.from({ length: 2 ** 20 + 256 }, (_, index) => Math.imul(index, 0x9e3779b1) >> 24);
const LAYERS = Array.from({ length: 40 }, (_, layer) =>
  [256, 2 ** 19, 2 ** 20].map((count, part) => {
    const data = NOISE.subarray(3 * layer + part).subarray(0, count);
    return { name: `blk.${layer}.${part}`, dtype: 'I8', shape: [count], data };
  }),
);
const TENSORS = LAYERS.flat();
const DATA_BYTES = TENSORS.reduce((sum, { data }) => sum + data.length, 0);

/** Each order, and the requests that it may cost beyond a load's when both files are remote. */
const ORDERS = {
  'the same order': [TENSORS, 0],
  'another order within each layer': [LAYERS.flatMap((layer) => layer.toReversed()), 0],
  'the small tensors first': [TENSORS.toSorted((a, b) => (a.shape[0] > 256) - (b.shape[0] > 256)), 0],
  'the order of their names': [TENSORS.toSorted((a, b) => (a.name < b.name ? -1 : 1)), 8],
  'the opposite order': [TENSORS.toReversed(), 16],
};

test('a scan reads a file once, in no more requests than a load', async () => {
  // Small enough that no request is ever cut short to suit a busy machine.
  const file = ggufFile({ tensors: TENSORS.slice(0, 30) });
  const { models, trafficOf } = await served(file, file);
  await load(models[0]);
  const { heapUsedBytes } = memoryStats();
  assert.equal((await scanModel(models[1])).tensors.length, 30);
  assert.ok(trafficOf(1).requests <= trafficOf(0).requests);
  assert.ok(trafficOf(1).bytes <= file.size);
  assert.ok(memoryStats().heapUsedBytes < heapUsedBytes + 4096);
});

for (const [title, [order, extraRequests]] of Object.entries(ORDERS)) {
  test(`a diff reads each file once, in fixed memory, where the second has ${title}`, async () => {
    const changed = order.map((tensor) =>
      tensor.name === 'blk.23.2'
        ? { ...tensor, data: tensor.data.with(700_000, tensor.data[700_000] ^ 4) }
        : tensor,
    );
    const [fileA, fileB] = [ggufFile({ tensors: TENSORS }), ggufFile({ tensors: changed })];
    const { models, trafficOf } = await served(fileA, fileB, fileB, fileB);
    await load(models[2]);
    const { requests } = trafficOf(2);

    const local = await openModel(fileA.bytes());
    for (const [a, b] of [models, [local, models[3]]]) {
      const { tensors } = await diffModels(a, b);
      assert.equal(tensors.length, TENSORS.length);
      assert.deepEqual(
        tensors
          .filter(({ maxError }) => maxError !== 0)
          .map((row) => [row.name, row.maxError, row.maxErrorIndex]),
        [['blk.23.2', 4, 700_000]],
      );
    }
    for (const [index, most] of [
      [0, requests],
      [1, requests + extraRequests],
      [3, requests],
    ]) {
      const traffic = trafficOf(index);
      assert.ok(
        traffic.requests <= most && traffic.bytes <= DATA_BYTES,
        `${index}: ${JSON.stringify(traffic)}`,
      );
    }
    assert.ok(memoryStats().heapBytes < 100 * 2 ** 20, `${memoryStats().heapBytes} bytes of heap`);
  });
}

test('a stream leads a diff, from either side', async () => {
  const tensors = TENSORS.slice(0, 30);
  const streamed = () => openModel(new Blob([safetensorsFile({ tensors }).bytes()]).stream());
  const reversed = await openModel(ggufFile({ tensors: tensors.toReversed() }).bytes());
  for (const models of [
    [await streamed(), reversed],
    [reversed, await streamed()],
    [await streamed(), await streamed()],
  ]) {
    const { tensors: rows } = await diffModels(...models);
    assert.deepEqual(
      rows.map(({ maxError }) => maxError),
      Array(30).fill(0),
    );
  }
  const once = await streamed();
  await assert.rejects(compareTensors(once, once, 'blk.9.2'), { code: 'INVALID_ARGUMENT' });
});

test('an abort or a failure ends both loads, keeps the rows so far and frees the rest', async () => {
  const { models } = await served(
    ggufFile({ tensors: TENSORS }),
    ggufFile({ tensors: TENSORS.toReversed() }),
  );
  const { heapUsedBytes } = memoryStats();
  for (const call of [
    (options) => scanModel(models[0], options),
    (options) => diffModels(...models, options),
  ]) {
    const controller = new AbortController();
    const rows = [];
    const onTensor = (row) => rows.push(row) === 5 && controller.abort(new Error('stop'));
    await assert.rejects(call({ signal: controller.signal, onTensor }), /stop/);
    assert.ok(rows.length >= 5 && rows.length < TENSORS.length);
    await server.idle();
  }
  server.reset(({ index }) => (index === 3 ? { status: 403 } : {}));
  await assert.rejects(diffModels(...models), { code: 'HTTP' });
  await server.idle();
  assert.ok(memoryStats().heapUsedBytes < heapUsedBytes + 4096);
});

test('a manifest is compared in another order, and with itself, while its hash is checked', async () => {
  const tensors = TENSORS.slice(0, 72).toReversed();
  const shard = Buffer.concat(tensors.map(({ data }) => Buffer.copyBytesFrom(data)));
  let end = 0;
  const place = ({ name, dtype, shape, data }) => {
    end += data.length;
    return [name, { dtype, shape, shardIndex: 0, offset: end - data.length, size: data.length }];
  };
  const manifest = JSON.stringify({
    version: 1,
    shards: [
      { filename: 'shard.bin', size: shard.length, hash: createHash('sha256').update(shard).digest('hex') },
    ],
    tensors: Object.fromEntries(tensors.map(place)),
  });
  const hashed = () => openModel([new File([manifest], 'manifest.json'), new File([shard], 'shard.bin')]);
  const plain = await openModel(ggufFile({ tensors: tensors.toReversed() }).bytes());
  const twice = await hashed();
  for (const models of [
    [plain, await hashed()],
    [twice, twice],
  ]) {
    const { tensors: rows } = await diffModels(...models);
    assert.deepEqual(
      rows.map(({ maxError }) => maxError),
      Array(72).fill(0),
    );
  }
  shard[5000] ^= 1;
  await assert.rejects(diffModels(plain, await hashed()), { code: 'INTEGRITY' });
  await assert.rejects(scanModel(await hashed()), { code: 'INTEGRITY' });
});

test('a far model is read over several connections beside a local one, and still once', async () => {
  const file = ggufFile({ tensors: TENSORS });
  // A server of its own, since latency is remembered for each origin.
  const far = await startServer({ files: { '/m.gguf': file }, behaviour: { latency: 25 } });
  after(() => far.close());
  const models = [
    await openModel(ggufFile({ tensors: TENSORS.toReversed() }).bytes()),
    await openModel(far.url('/m.gguf')),
  ];
  await far.idle();
  far.reset({ latency: 25 });
  const { tensors } = await diffModels(...models);
  assert.deepEqual(
    tensors.map(({ maxError }) => maxError),
    Array(TENSORS.length).fill(0),
  );
  assert.equal(far.log.length, 4);
  assert.ok(far.peakRequests > 1 && far.bytesSent <= DATA_BYTES);
});
