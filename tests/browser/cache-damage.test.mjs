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
  page,
  serve,
  server,
  storedPaths,
  tryLoad,
  writeStored,
} from '../support/cache-rig.mjs';
import { assertLoaded, MIB, servedBytes, servedFixture, sha256 } from '../support/served-models.mjs';
import { until } from '../support/server.mjs';

const storedPath = async (name) => (await storedPaths()).find((path) => path.endsWith(`/${name}`));

/** Runs `work` in a new tab, after `script` has changed what the browser offers there. */
async function inTabWith(script, work) {
  const tab = await browser.newPage();
  await tab.evaluate(script);
  await work(tab).finally(() => tab.close());
}

test('opens an entry that was written as docs/caching.md describes format v1', async () => {
  const model = servedBytes([[BLOCK], [BLOCK], [5000]]);
  const url = server.url(model.path);
  const { bytes } = model;
  const [etag, modified, size] = ['v7', 'Mon, 01 Jan 2024 00:00:00 GMT', bytes.length];
  const head = sha256(bytes.subarray(0, 16_384));
  const folder = `tensorferry/v1/${sha256(url)}/${sha256(JSON.stringify([etag, modified, size, head]))}`;
  // The checksums are from Python's xxhash: xxh3_64_hexdigest(content + name).
  const put = (name, start, end, checksum) =>
    writeStored(
      `${folder}/${name}`,
      Buffer.concat([bytes.subarray(start, end), Buffer.from(checksum, 'hex')]),
    );
  await writeStored(`${folder}/entry.json`, JSON.stringify({ url, model: url, etag, modified, size, head }));
  await put('0.part', 0, MIB, '6fda1d2111b8f6cb');
  await put('2', 2 * BLOCK, size, 'd6ce920ffd9936a0');
  await loadOffline(model, { filter: ['t2'] });

  await put('0', 0, BLOCK, '025adb05311dc693');
  await put('1', BLOCK, 2 * BLOCK, 'a27a6818fabd1dc5');
  await loadOffline(model);
  const headers = { etag: `"${etag}"`, 'last-modified': modified };
  await load(serve(model, { headers }));
  assert.equal(server.bytesSent, CHECK_BYTES);
  assert.deepEqual(await listCache(), [{ url, model: url, size, storedBytes: size, complete: true }]);

  await deleteCache();
  await load(model);
  const written = ['0', '1', '2', 'entry.json'].map((name) => `${folder}/${name}`);
  assert.deepEqual(await storedPaths(), written);
});

const damages = {
  'one wrong byte': [[~large.bytes[BLOCK + 99]], { position: 99 }],
  'a tail of zeros': [new Uint8Array(5008), { position: BLOCK - 5000 }],
  'half its length': [[], { length: BLOCK / 2 }],
  'no content': [[], { length: 0 }],
  'too much content': [[], { length: BLOCK + 99 }],
};
for (const [name, damage] of Object.entries(damages)) {
  test(`never serves a block with ${name}, and replaces it`, async () => {
    await load(serve(large));
    await writeStored(await storedPath('1'), ...damage);
    server.reset({ reset: true });
    assert.equal((await tryLoad(large, { retries: 0 })).error.code, 'NETWORK');
    await load(serve(large));
    const ranges = new Set(server.log.slice(1).map(({ headers }) => headers.range));
    assert.deepEqual([...ranges], [`bytes=${BLOCK}-${2 * BLOCK - 1}`]);
    await loadOffline(large);
  });
}

test('starts again when the record is unreadable', async () => {
  const model = serve(servedFixture('gguf-mixed'));
  await load(model);
  await writeStored(await storedPath('entry.json'), '', { length: 9 });
  assert.deepEqual(await listCache(), []);
  await load(model);
  await loadOffline(model);
});

test('stores no error page, pointer file or error body', async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 99\n`;
  server.files[large.path] = pointer;
  for (const behaviour of [
    {},
    { html: '<!doctype html>' },
    { status: 401 },
    { status: 404 },
    { status: 500 },
  ]) {
    server.reset(behaviour);
    assert.ok((await tryLoad(large, { retries: 0 })).error);
    assert.deepEqual(await storedPaths(), []);
  }
});

test('does not keep a page or pointer that stands in for a shard', async () => {
  const model = servedFixture('manifest');
  const shard = '/manifest/shard_00003.bin';
  for (const behaviour of [{ html: '<!doctype html>'.padEnd(model.files[shard].length) }, {}]) {
    serve(model, ({ path }) => path === shard && behaviour);
    server.files[shard] = 'version https://git-lfs.github.com/spec/v1\n';
    assert.ok((await tryLoad(model, { retries: 0 })).error);
    assert.ok((await listCache()).every(({ url }) => url !== server.url(shard)));
  }
  await load(serve(model));
});

test('forgets a file that fails its SHA-256, and checks a stored one', async () => {
  assert.equal((await tryLoad(serve(large), { sha256: sha256('other') })).error.code, 'INTEGRITY');
  assert.deepEqual(await storedPaths(), []);
  server.reset();
  await load(large, { sha256: sha256(large.bytes) });
  await loadOffline(large, { sha256: sha256(large.bytes) });
  assert.equal((await tryLoad(large, { sha256: sha256('other') })).error.code, 'INTEGRITY');
});

test('goes on when the quota is full, and completes the file once there is room', async () => {
  const session = await browser.context.newCDPSession(page);
  const setQuota = (quotaSize) =>
    session.send('Storage.overrideQuotaForOrigin', { origin: browser.server.origin, quotaSize });
  for (const [quota, behaviour] of [
    [1, {}],
    [BLOCK + MIB, { ranges: 'ignore' }],
    [BLOCK + MIB, {}],
  ]) {
    await deleteCache();
    await setQuota(quota);
    const { warnings } = assertLoaded(await tryLoad(serve(large, behaviour)).finally(setQuota), large);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], /storage is full.*deleteCache/);
    assert.ok((await listCache()).every(({ complete }) => !complete));
  }
  await load(large);
  await loadOffline(large);
});

const withoutStorage = {
  'storage is refused': () => {
    navigator.storage.getDirectory = () => Promise.reject(new DOMException('private', 'UnknownError'));
  },
  'there is no storage': () => delete Navigator.prototype.storage,
  'there is no createWritable': () => delete FileSystemFileHandle.prototype.createWritable,
};
for (const [name, script] of Object.entries(withoutStorage)) {
  test(`goes on with one warning where ${name}`, () =>
    inTabWith(script, async (tab) => {
      const model = serve(servedFixture('gguf-split'));
      assert.match(
        assertLoaded(await tryLoad(model, {}, tab), model).warnings.join('|'),
        /^[^|]*file system[^|]*$/,
      );
      assert.deepEqual(await listCache(tab), []);
    }));
}

test('reads and writes the same format where a policy forbids its worker', async () => {
  const forbid = () => {
    const policy = { httpEquiv: 'Content-Security-Policy', content: "worker-src 'none'" };
    document.head.append(Object.assign(document.createElement('meta'), policy));
  };
  await load(serve(large), { filter: ['t0'] });
  await inTabWith(forbid, async (tab) => {
    await load(large, {}, tab);
    await loadOffline(large, {}, tab);
  });
  await loadOffline(large);
});

test('gives the right bytes while another tab deletes the cache', async () => {
  serve(large, { bytesPerSecond: 40 * MIB });
  await inTabWith(
    () => {},
    async (tab) => {
      const loading = tryLoad(large, {}, tab);
      await until(async () => (await listCache()).length);
      await deleteCache();
      assertLoaded(await loading, large);
      await load(serve(large), {}, tab);
      assertLoaded((await Promise.all([tryLoad(large, {}, tab), deleteCache()]))[0], large);
    },
  );
});

test('does not hang when garbage is collected while its worker opens a block', {
  timeout: 120_000,
}, async () => {
  await load(serve(large));
  const [worker] = page.workers();
  const interval = await worker.evaluate(() => setInterval(gc, 1));
  for (let round = 0; round < 3; round++) await load(large);
  await worker.evaluate((id) => clearInterval(id), interval);
});
