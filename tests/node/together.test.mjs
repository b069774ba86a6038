// Calls that are made together share requests and a hash pass; calls one after another add up to a hash check.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach, test } from 'node:test';
import { openModel } from 'tensorferry';
import { load } from '../support/loads.mjs';
import { assertLoaded, MIB, servedBytes, sha256 } from '../support/served-models.mjs';
import { seededBytes, startServer, until } from '../support/server.mjs';

const model = servedBytes(Array(128).fill([100_000]), { headerBytes: 1 << 14 });
const names = Object.keys(model.digests);
const server = await startServer();
const url = server.url(model.path);
const warnings = [];
process.on('warning', (warning) => warnings.push(warning));

beforeEach(() => {
  server.files = { ...model.files };
  server.reset();
});
afterEach(async () => {
  await server.idle();
  assert.deepEqual(warnings, []);
});
after(() => server.close());

test('128 calls at once take the requests of one load', async () => {
  assertLoaded(await load(url, { to: 'together' }), model);
  assert.ok(server.log.length <= 7, `${server.log.length} requests were made`);
});

test('50 calls with `sha256` fetch the file once, and all fail if it is wrong', async () => {
  const filter = names.slice(30, 80);
  assertLoaded(await load(url, { to: 'together', filter, sha256: sha256(model.bytes) }), model, filter);
  assert.ok(server.bytesSent < model.bytes.length + MIB, `${server.bytesSent} bytes were sent`);
  const { digests, error } = await load(url, { to: 'together', filter, sha256: sha256('other') });
  assert.deepEqual([digests, error.code], [{}, 'INTEGRITY']);
});

test('calls that come while a hash pass runs wait for its verdict', async () => {
  server.reset({ linkBytesPerSecond: 50e6 });
  const opened = await openModel(url, { sha256: sha256(model.bytes) });
  const calls = [];
  for (const name of names.slice(100, 110)) {
    const requests = server.log.length;
    let ended = false;
    calls.push(opened.loadTensorToCPU(name).finally(() => (ended = true)));
    await until(() => ended || server.log.length > requests);
  }
  assert.deepEqual((await Promise.all(calls)).map(sha256), Object.values(model.digests).slice(100, 110));
  assert.ok(server.bytesSent < model.bytes.length + 2 * MIB, `${server.bytesSent} bytes were sent`);
  opened.close();
});

test('a call from inside a loop does not wait for the hash pass of that loop', async () => {
  const opened = await openModel(url, { sha256: sha256(model.bytes) });
  for await (const _ of opened.streamToCPU()) {
    assert.equal(sha256(await opened.loadTensorToCPU('t99')), model.digests.t99);
    break;
  }
  opened.close();
});

test('one call that is aborted, throws or lacks its bytes leaves the others alone', async () => {
  server.files[model.path] = model.bytes.subarray(0, -1);
  server.reset({ headers: { 'content-range': null } });
  const opened = await openModel(url);
  const stop = new AbortController();
  const options = {
    t5: { signal: stop.signal, onProgress: () => stop.abort('stop') },
    t70: { onProgress: () => assert.fail('mine') },
  };
  const loadOne = (name) =>
    opened.loadTensorToCPU(name, options[name]).then(sha256, (error) => error.code ?? error);
  const results = await Promise.all(names.map(loadOne));
  assert.deepEqual(
    results,
    Object.values({ ...model.digests, t5: 'stop', t70: 'ERR_ASSERTION', t127: 'TRUNCATED' }),
  );
  opened.close();
});

test('a stream serves calls that are made together in any order', async () => {
  const filter = names.toReversed();
  assertLoaded(await load(await fetch(url), { to: 'together', filter }), model);
});

const SHARD = seededBytes(16 * 50_000);
const PARTS = Array.from({ length: 16 }, (_, i) => `t${i}`);

function serveManifest(served) {
  const tensor = (i) => ({
    shard: 0,
    offset: i * 50_000,
    size: 49_000,
    shape: [49_000],
    dtype: 'U8',
    role: 'other',
  });
  server.files['/shard.bin'] = served;
  server.files['/manifest.json'] = JSON.stringify({
    version: 1,
    hashAlgorithm: 'sha256',
    totalSize: SHARD.length,
    shards: [{ filename: 'shard.bin', size: SHARD.length, hash: sha256(SHARD) }],
    tensors: Object.fromEntries(PARTS.map((name, i) => [name, tensor(i)])),
  });
  return openModel(server.url('/manifest.json'));
}

for (const [name, order, cost] of [
  ['in file order', PARTS, 1],
  ['backwards', PARTS.toReversed(), 2],
]) {
  test(`a shard that is loaded tensor by tensor, ${name}, is hashed`, async () => {
    const loadAll = async (served) => {
      const opened = await serveManifest(served);
      server.reset();
      try {
        for (const part of order) {
          const start = 50_000 * PARTS.indexOf(part);
          assert.ok(served.subarray(start, start + 49_000).equals(await opened.loadTensorToCPU(part)), part);
        }
      } finally {
        opened.close();
      }
    };
    await loadAll(SHARD);
    assert.ok(server.bytesSent <= cost * SHARD.length, `${server.bytesSent} bytes were sent`);
    for (const at of [0, SHARD.length - 1]) {
      const damaged = Buffer.from(SHARD);
      damaged[at] ^= 1;
      await assert.rejects(loadAll(damaged), { code: 'INTEGRITY', file: 'shard.bin' });
    }
  });
}
