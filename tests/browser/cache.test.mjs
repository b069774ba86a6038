import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  BLOCK,
  browser,
  CHECK_BYTES,
  deleteCache,
  large,
  listCache,
  load,
  loadOffline,
  serve,
  server,
  storedPaths,
  tryLoad,
} from '../support/cache-rig.mjs';
import { MIB, rangeStart, servedBytes, servedFixture } from '../support/served-models.mjs';

const completeFiles = async () =>
  (await listCache()).filter((entry) => entry.complete).map((entry) => new URL(entry.url).pathname);
const noValidators = { headers: { etag: null, 'last-modified': null } };

test('stores a file in the pass that loads it, and then only checks it', async () => {
  const url = server.url(serve(large).path);
  const size = large.bytes.length;
  await load(large, { to: 'gpu' });
  const starts = server.log.slice(1).map(rangeStart);
  assert.deepEqual(starts, [...new Set(starts)], 'a block was asked for twice');
  assert.deepEqual(await listCache(), [{ url, model: url, size, storedBytes: size, complete: true }]);
  for (const to of ['gpu', 'cpu']) {
    server.reset();
    await load(large, { to });
    assert.deepEqual([server.log.length, server.bytesSent], [1, CHECK_BYTES]);
  }
});

test('is neither written nor read without `cache: true`', async () => {
  await load(serve(large), { cache: undefined });
  assert.deepEqual(await storedPaths(), []);
  await load(large);
  server.reset({ status: 403 });
  assert.equal((await tryLoad(large, { cache: undefined })).error.code, 'HTTP');
});

for (const name of [
  'gguf-mixed',
  'gguf-split',
  'safetensors-sharded',
  'fp8-block',
  'mlx-affine',
  'ct-w4a16',
  'gpt-oss',
  'manifest',
]) {
  test(`opens every file of ${name} offline`, async () => {
    const model = serve(servedFixture(name));
    await load(model);
    const fetched = new Set(server.log.filter(({ status }) => status < 400).map(({ path }) => path));
    assert.deepEqual(await completeFiles(), [...fetched].sort());
    await loadOffline(model);
  });
}

for (const answer of [{ status: 404 }, { status: 403 }, { html: '<!doctype html>' }]) {
  test(`remembers that a side file is absent by ${JSON.stringify(answer)}, until it appears`, async () => {
    const model = serve(servedFixture('mlx-affine'), ({ path }) => path.endsWith('.json') && answer);
    const filter = ['model.norm.weight'];
    await load(model, { filter });
    assert.ok(server.log.some(({ path }) => path.endsWith('config.json')));
    await loadOffline(model, { filter });
    await load(serve(model));
  });
}

const outages = {
  'is silent': { hang: true },
  'answers 503': { status: 503 },
  'is behind a sign-in page': { html: '<html>Sign in' },
};
for (const [name, behaviour] of Object.entries(outages)) {
  test(`opens a stored model while the server ${name}`, async () => {
    const model = serve(servedFixture('gguf-split'));
    await load(model);
    server.reset(behaviour);
    await load(model, { stallTimeout: 100 });
    assert.deepEqual(new Set(server.log.map(({ path }) => path)), new Set([model.path]));
  });
}

test('does not hide a refusal, and keeps the file', async () => {
  const model = serve(servedFixture('gguf-mixed'));
  await load(model);
  for (const status of [401, 404]) {
    server.reset({ status });
    assert.equal((await tryLoad(model)).error.status, status);
  }
  await loadOffline(model);
});

const servers = {
  'ignores Range': { ranges: 'ignore' },
  'hides its headers': { cors: 'hide' },
  'sends no validator': noValidators,
  compresses: { gzip: 'whole' },
};
for (const [name, behaviour] of Object.entries(servers)) {
  test(`completes a file from a server that ${name}`, async () => {
    const model = serve(servedBytes([[BLOCK + 5], [3000]]), behaviour);
    await load(model);
    assert.deepEqual(await completeFiles(), [model.path]);
    if (behaviour.ranges) assert.equal(server.log.length, 1);
    server.reset(behaviour);
    await load(model);
    assert.ok(server.log.length <= 2);
    await loadOffline(model);
  });
}

for (const behaviour of [{}, { cors: 'hide' }]) {
  test(`completes files that end at a block's edge, with ${JSON.stringify(behaviour)}`, async () => {
    for (const past of [-1, 0, 1]) {
      const model = serve(servedBytes([[BLOCK - 1024 + past]], { path: `/edge${past}` }), behaviour);
      await load(model);
      assert.ok((await completeFiles()).includes(model.path), model.path);
    }
  });
}

test('stores a header of several blocks', async () => {
  const model = serve(servedBytes([[BLOCK]], { headerBytes: 2 * BLOCK + 4096 }));
  await load(model);
  assert.deepEqual(await completeFiles(), [model.path]);
  await loadOffline(model);
});

test('stores the header and the chosen tensors alone, and gives them offline', async () => {
  await load(serve(large), { filter: ['t3'] });
  assert.ok(server.bytesSent < 2 * MIB, `${server.bytesSent} bytes were sent`);
  assert.deepEqual(await completeFiles(), []);
  await loadOffline(large, { filter: ['t3'] });
  assert.equal((await tryLoad(large, { retries: 0 })).error.code, 'NETWORK');
  await load(serve(large));
  assert.ok(server.log.every((request) => rangeStart(request) < 3 * BLOCK));
  assert.equal((await storedPaths()).length, 5);
});

test('resumes a download that broke off anywhere', async () => {
  const size = large.bytes.length;
  for (const limit of [500, BLOCK - 1, BLOCK, 2 * BLOCK + 1, size - 1]) {
    await deleteCache();
    serve(large, (request) => {
      const left = limit - rangeStart(request);
      return left > 0 ? { maxRange: left } : { status: 403 };
    });
    assert.equal((await tryLoad(large)).error.code, 'HTTP');
    const stored = (await storedPaths())
      .map((path) => Number(path.split('/').at(-1)))
      .filter(Number.isInteger);
    assert.ok(stored.every((index) => index < Math.floor(limit / BLOCK)));
    await load(serve(large));
    const again = server.log
      .slice(1)
      .filter((request) => stored.includes(Math.floor(rangeStart(request) / BLOCK)));
    assert.deepEqual(again, []);
    assert.deepEqual(await completeFiles(), [large.path]);
  }
});

const validators = {
  ETag: { headers: { 'last-modified': null } },
  'Last-Modified': { cors: 'hide' },
  content: noValidators,
};
for (const [name, behaviour] of Object.entries(validators)) {
  test(`notices new weights under the same header by their ${name}`, async () => {
    const [first, second, third] = [1, 2, 3].map((seed) =>
      servedBytes([[BLOCK], [BLOCK], [99_999]], { seed, headerBytes: 2 * CHECK_BYTES }),
    );
    await load(serve(first, behaviour), { filter: ['t2'] });
    await load(serve(second, behaviour));
    await load(serve(third, behaviour));
    assert.equal((await storedPaths()).length, 4);
    await loadOffline(third);
  });
}

test('never joins a stored part to a newer file when the check fails', async () => {
  await load(serve(large), { filter: ['t0'] });
  const newer = servedBytes([[5 * MIB + 1], [77], [7 * MIB], [MIB + 3]], { seed: 2 });
  serve(newer, ({ index }) => (index ? {} : { status: 503 }));
  assert.equal((await tryLoad(newer, { to: 'gpu' })).error.code, 'SOURCE_CHANGED');
  await load(newer);
});

test('drops the old shards when the opened file changes', async () => {
  const model = serve(servedFixture('manifest'));
  await load(model);
  server.files[model.path] = `${model.files[model.path]}\n`;
  await tryLoad(model, { to: 'nowhere' });
  assert.ok((await listCache()).every(({ url }) => url === server.url(model.path)));
});

test('serves two tabs that load the same file at once', async () => {
  const tabs = [await browser.newPage(), await browser.newPage()];
  serve(large);
  for (let round = 0; round < 2; round++) await Promise.all(tabs.map((tab) => load(large, {}, tab)));
  await Promise.all(tabs.map((tab) => tab.close()));
  await loadOffline(large);
});

test('lists and deletes by model, by file and altogether', async () => {
  const [split, single] = ['gguf-split', 'gguf-mixed'].map((name) => serve(servedFixture(name)));
  await load(split);
  await load(single);
  const shards = (await listCache()).filter(({ model }) => model === server.url(split.path));
  assert.equal(shards.length, 3);
  await deleteCache(shards.find(({ url, model }) => url !== model).url);
  assert.equal((await listCache()).length, 3);
  await deleteCache(server.url(`${split.path}#fragment`));
  await deleteCache(server.url('/never-loaded'));
  assert.deepEqual(await completeFiles(), [single.path]);
  await deleteCache();
  assert.deepEqual(await storedPaths(), []);
});
