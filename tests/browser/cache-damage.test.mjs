import assert from 'node:assert/strict';
import { test } from 'node:test';
import { xxhash64 } from 'hash-wasm';
import {
  browser,
  completeFiles,
  deleteCache,
  forbidWorkers,
  inTabWith,
  large,
  listCache,
  load,
  loadOffline,
  page,
  readStored,
  serve,
  server,
  setQuota,
  storedPaths,
  tryLoad,
  writeStored,
} from '../support/cache-rig.mjs';
import { assertLoaded, MIB, servedBytes, servedFixture, sha256 } from '../support/served-models.mjs';
import { seededBytes, until } from '../support/server.mjs';

const storedPath = async (name) => (await storedPaths()).find((path) => path.endsWith(`/${name}`));

const ROW_BYTES = 28;

/** Each is a file of the copy and what `writeStored` does to it, and the most that mending it may download. */
const damages = {
  'one wrong byte': ['0', () => [[0x55, 0xaa, 0x55], { position: 5 * MIB }], MIB],
  'a run of zeros': ['0', () => [new Uint8Array(70_000), { position: 9 * MIB }], MIB],
  'a data file of half its length': ['0', () => [[], { length: 7 * MIB }], 8 * MIB],
  'an empty data file': ['0', () => [[], { length: 0 }], 15 * MIB],
  'half a row at the end of the index': ['index', ({ length }) => [[], { length: length - 9 }], MIB],
  'an empty index': ['index', () => [[], { length: 0 }], 15 * MIB],
  'noise in the index': [
    'index',
    () => [seededBytes(5 * ROW_BYTES), { position: 40 * ROW_BYTES + 3 }],
    2 * MIB,
  ],
  'two rows whose offsets are swapped': [
    'index',
    (index) => {
      const rows = Buffer.from(index.subarray(50 * ROW_BYTES, 52 * ROW_BYTES));
      index.copy(rows, 0, 51 * ROW_BYTES, 51 * ROW_BYTES + 8);
      index.copy(rows, ROW_BYTES, 50 * ROW_BYTES, 50 * ROW_BYTES + 8);
      return [rows, { position: 50 * ROW_BYTES }];
    },
    MIB,
  ],
};
for (const [name, [file, damage, mostBytes]] of Object.entries(damages)) {
  test(`never serves a copy with ${name}, and mends it`, async () => {
    await load(serve(large));
    const path = await storedPath(file);
    await writeStored(path, ...damage(file === 'index' && (await readStored(path))));
    server.reset({ reset: true });
    assert.equal((await tryLoad(large, { retries: 0 })).error.code, 'NETWORK');
    assert.deepEqual(await completeFiles(), []);
    await load(serve(large));
    assert.ok(server.bytesSent < mostBytes, `${server.bytesSent} bytes were sent`);
    assert.deepEqual(await completeFiles(), [large.path]);
    await loadOffline(large);
  });
}

test('goes on after bytes that a closing page wrote without their rows', async () => {
  await load(serve(large), { filter: ['t3'] });
  const path = await storedPath('0');
  await writeStored(path, seededBytes(99_999), { position: (await readStored(path)).length });
  await load(large);
  await loadOffline(large);
});

test('resumes after its tab was closed in the middle of a load', async () => {
  const tab = await browser.newPage();
  const loading = tryLoad(serve(large, { bytesPerSecond: 3 * MIB }), {}, tab).catch(() => {});
  await until(async () => (await listCache())[0]?.storedBytes > MIB);
  await tab.close();
  await loading;
  await load(serve(large));
  assert.ok(server.bytesSent < large.bytes.length);
  await loadOffline(large);
});

test('writes format 2 as docs/caching.md describes it', async () => {
  const model = serve(servedBytes([[70_000]]));
  await load(model);
  const url = server.url(model.path);
  const paths = await storedPaths();
  const folder = paths[0].replace(/[^/]+$/, '');
  assert.match(folder, RegExp(`^tensorferry/v2/${sha256(url)}/[^/]+/$`));
  assert.deepEqual(
    paths,
    ['0', 'entry.json', 'index'].map((name) => folder + name),
  );
  const [data, record, index] = await Promise.all(paths.map(readStored));
  assert.deepEqual([JSON.parse(record).url, JSON.parse(record).size], [url, model.bytes.length]);
  const rebuilt = Buffer.alloc(model.bytes.length);
  for (let at = 0; at < index.length; at += ROW_BYTES) {
    const [offset, length, position] = [
      index.readDoubleLE(at),
      index.readUInt32LE(at + 8),
      index.readUInt32LE(at + 16),
    ];
    const chunk = data.subarray(position, position + length);
    const checksum = await xxhash64(Buffer.concat([chunk, Buffer.from(`${offset}`)]));
    assert.deepEqual(
      [index.readUInt32LE(at + 12), index.readBigUInt64LE(at + 20)],
      [0, BigInt(`0x${checksum}`)],
    );
    chunk.copy(rebuilt, offset);
  }
  assert.ok(rebuilt.equals(model.bytes));
});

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
  for (const [quota, behaviour] of [
    [1, {}],
    [5 * MIB, { ranges: 'ignore' }],
    [5 * MIB, {}],
  ]) {
    await deleteCache();
    await setQuota(quota);
    const { warnings } = assertLoaded(
      await tryLoad(serve(large, behaviour)).finally(() => setQuota()),
      large,
    );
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
  await load(serve(large), { filter: ['t0'] });
  await inTabWith(forbidWorkers, async (tab) => {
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
      assert.deepEqual(assertLoaded(await loading, large).warnings, []);
      assert.deepEqual(await storedPaths(), []);
      await load(serve(large), {}, tab);
      assertLoaded((await Promise.all([tryLoad(large, {}, tab), deleteCache()]))[0], large);
    },
  );
});

test('does not hang when garbage is collected while its worker opens a file', {
  timeout: 120_000,
}, async () => {
  await load(serve(large));
  const [worker] = page.workers();
  const interval = await worker.evaluate(() => setInterval(gc, 1));
  for (let round = 0; round < 3; round++) await load(large);
  await worker.evaluate((id) => clearInterval(id), interval);
});
