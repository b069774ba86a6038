import assert from 'node:assert/strict';
import { after, afterEach, beforeEach, test } from 'node:test';
import { deleteCache, listCache, openModel } from 'tensorferry';
import { abort, load } from '../support/loads.mjs';
import {
  assertLoaded,
  MIB,
  rangeStart,
  servedBytes,
  servedFixture,
  sha256,
} from '../support/served-models.mjs';
import { startServer, until } from '../support/server.mjs';
import { safetensorsFile } from '../support/writers.mjs';

const large = servedBytes([[8, 1024, 1024], [77], [4 * MIB]]);
const server = await startServer();

function serve(model, behaviour) {
  server.files = { ...model.files };
  server.reset(behaviour);
  return model;
}
const tryLoad = (model, options, query = '') =>
  load(server.url(model.path + query), { output: model.output, ...options });

/** Opens a model and gives what `read` returns, with the requests that it made. */
async function requestsOf(model, read) {
  const opened = await openModel(server.url(serve(model).path));
  server.reset();
  const result = await read(opened).finally(() => opened.close());
  return { result, requests: server.log.length, bytes: server.bytesSent };
}

beforeEach(() => serve(large));
afterEach(() => server.idle());
after(() => server.close());

for (const name of ['gguf-split', 'safetensors-sharded', 'fp8-block', 'manifest']) {
  test(`headers, the query string and a custom fetch reach every file of ${name}`, async () => {
    const model = serve(servedFixture(name));
    const custom = (url, init) => fetch(url, { ...init, headers: { ...init.headers, via: 'mine' } });
    assertLoaded(
      await tryLoad(model, { headers: { authorization: 'Bearer t' }, fetch: custom }, '?sig=a%2Fb'),
      model,
    );
    for (const path of Object.keys(model.files))
      assert.ok(
        server.log.some((request) => request.path === path),
        path,
      );
    for (const { query, headers } of server.log) {
      assert.deepEqual([query, headers.authorization, headers.via], ['?sig=a%2Fb', 'Bearer t', 'mine']);
    }
  });
}

test('loads from a Hugging Face page URL', async () => {
  const model = serve(servedFixture('gguf-split'));
  const hub = 'https://huggingface.co/owner/name';
  const standIn = async (url, init) => {
    assert.ok(url.startsWith(`${hub}/resolve/main/`));
    return fetch(server.url(url.slice(`${hub}/resolve/main`.length)), init);
  };
  assertLoaded(await load(`${hub}/blob/main${model.path}`, { fetch: standIn, output: 'f32' }), model);
});

test('a page, a pointer file, 401 and 404 each get their own message', async () => {
  server.files[large.path] =
    `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
  for (const [behaviour, code, pattern] of [
    [{ html: '<!doctype html><title>App</title>' }, 'NOT_A_MODEL', /HTML|web page/],
    [{}, 'NOT_A_MODEL', /LFS/],
    [{ status: 401 }, 'HTTP', /token/],
    [{ status: 404 }, 'NOT_FOUND', /URL/],
  ]) {
    server.reset(behaviour);
    const { error } = await tryLoad(large);
    assert.deepEqual([error.code, error.file], [code, 'model.safetensors']);
    assert.match(error.message, pattern);
  }
});

test('names a shard that is missing', async () => {
  for (const name of ['gguf-split', 'safetensors-sharded', 'manifest']) {
    const model = serve(servedFixture(name));
    const path = Object.keys(model.files).find((file) => file.includes('00002'));
    delete server.files[path];
    const { error } = await tryLoad(model);
    assert.deepEqual([error.code, `/${name}/${error.file}`], ['NOT_FOUND', path]);
  }
});

test('never takes a web page for a shard', async () => {
  const model = servedFixture('manifest');
  serve(model, ({ path }) => path.includes('00002') && { html: '<!doctype html>'.padEnd(99_999) });
  const { error } = await tryLoad(model, { retries: 0 });
  assert.equal(error?.file, 'shard_00002.bin');
});

test('a file that ends early on the server is TRUNCATED', async () => {
  const model = servedBytes([[200_000]]);
  server.files[model.path] = model.bytes.subarray(0, -1);
  for (const behaviour of [{}, { headers: { 'content-range': null } }, { gzip: 'whole' }]) {
    server.reset(behaviour);
    assert.equal((await tryLoad(model)).error.code, 'TRUNCATED');
  }
});

test('a file that changes after its header was read is SOURCE_CHANGED', async () => {
  const model = await openModel(server.url(large.path));
  server.files[large.path] = Buffer.from(large.bytes);
  await assert.rejects(model.loadTensorToCPU('t2'), { code: 'SOURCE_CHANGED', file: 'model.safetensors' });
  model.close();
});

test('a cut costs no byte twice', async () => {
  const model = serve(servedBytes([[2 * MIB]]), ({ index }) => index && { endAfter: 300_001 });
  assertLoaded(await tryLoad(model), model);
  assert.equal(server.bytesSent - server.log[0].bytesSent, 2 * MIB);
});

test('gives up on a server that keeps failing, and the model stays usable', async () => {
  const model = await openModel(server.url(large.path), { retries: 2 });
  server.reset({ status: 503, headers: { 'retry-after': '0' } });
  await assert.rejects(model.loadTensorToCPU('t1'), { code: 'NETWORK', status: 503 });
  assert.equal(server.log.length, 3);
  server.reset();
  assert.equal(sha256(await model.loadTensorToCPU('t1')), large.digests.t1);
  model.close();
});

test('reads a header in at most three requests', async () => {
  for (const headerBytes of [1024, 16 * MIB]) {
    assert.equal(
      (await tryLoad(serve(servedBytes([[MIB]], { headerBytes })), { to: 'nowhere' })).error,
      undefined,
    );
    assert.ok(server.log.length <= 3);
  }
});

test('reads only the bytes of chosen rows or of one expert', async () => {
  for (const [selection, start, end] of [
    [{ rows: [5000, 5003] }, 5000 * 1024, 5003 * 1024],
    [{ expert: 6 }, 6 * MIB, 7 * MIB],
  ]) {
    const { result, requests, bytes } = await requestsOf(large, (model) =>
      model.loadTensorToCPU('t0', selection),
    );
    assert.deepEqual(
      [sha256(result), requests, bytes],
      [sha256(large.tensors.t0.subarray(start, end)), 1, end - start],
    );
  }
});

test('merges the ranges of tensors that lie close together, and skips wide gaps', async () => {
  const small = Array(100).fill([1000]);
  const model = serve(servedBytes([...small, [32 * MIB], ...small], { headerBytes: 1 << 15 }));
  const filter = Object.keys(model.digests).filter((_, index) => index % 2);
  assertLoaded(await tryLoad(model, { filter }), model, filter);
  assert.ok(server.log.filter(rangeStart).length <= 2, `${server.log.length} requests were made`);
  assert.ok(server.bytesSent < 4 * MIB);
});

test('uses several connections where each is slow', async () => {
  const model = serve(large, { bytesPerSecond: 20 * MIB });
  assertLoaded(await tryLoad(model), model);
  assert.ok(server.peakRequests > 1 && server.peakRequests <= 6, `${server.peakRequests} at once`);
});

test('an abort while opening shards leaves no request', async () => {
  const model = servedFixture('safetensors-sharded');
  serve(model, ({ index }) => index && { hang: true });
  const loading = tryLoad(model);
  await until(() => server.log.length > 1);
  abort();
  assert.equal((await loading).error.code, 'aborted');
});

test('checks the SHA-256 of a whole file in the pass that loads it', async () => {
  for (const behaviour of [{}, { ranges: 'ignore' }]) {
    server.reset(behaviour);
    assertLoaded(await tryLoad(large, { sha256: sha256(large.bytes) }), large);
    assert.ok(server.bytesSent < large.bytes.length + 2 * MIB, `${server.bytesSent} bytes were sent`);
    assert.equal((await tryLoad(large, { sha256: sha256('other') })).error.code, 'INTEGRITY');
  }
});

test('`cache: true` goes on with a warning in Node', async () => {
  const { warnings } = assertLoaded(await tryLoad(large, { cache: true }), large);
  assert.match(warnings.join(), /without being cached/);
  await deleteCache();
  assert.deepEqual(await listCache(), []);
});

test('no byte is asked for twice, and a long run takes few requests', async () => {
  const file = safetensorsFile({ tensors: [{ name: 'big', dtype: 'U8', shape: [30 * MIB] }] });
  server.files = { '/big.safetensors': file };
  const model = await openModel(server.url('/big.safetensors'));
  server.reset();
  await model.loadTensorToCPU('big').finally(() => model.close());
  assert.equal(server.bytesSent, 30 * MIB);
  assert.ok(server.log.length <= 5, `${server.log.length} requests were made`);
});
