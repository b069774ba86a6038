import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  completeFiles,
  deleteCache,
  inTabWith,
  large,
  listCache,
  load,
  loadOffline,
  openInPage,
  serve,
  server,
  setQuota,
} from '../support/cache-rig.mjs';
import { MIB, servedFixture, sha256 } from '../support/served-models.mjs';

const open = (model, options, where) => openInPage(server.url(model.path), options, where);
const DATA_BYTES = large.bytes.length - 1024;

for (const name of ['gguf-split', 'mlx-affine', 'fp8-block', 'manifest']) {
  test(`stores all of ${name} for use offline`, async () => {
    const files = serve(servedFixture(name));
    const model = await open(files);
    assert.equal(await model('prefetch'), undefined);
    const status = await model('cacheStatus');
    assert.ok(status.totalBytes > 0 && status.storedBytes === status.totalBytes);
    await model('close');
    assert.deepEqual(await completeFiles(), Object.keys(files.files).sort());
    await loadOffline(files);

    const again = await open(files, { retries: 0 });
    server.reset({ reset: true });
    assert.deepEqual(
      [await again('cacheStatus'), await again('prefetch'), server.log],
      [status, undefined, []],
    );
    await again('close');
  });
}

test('stores and counts the chosen tensors, and later fetches only the others', async () => {
  const model = await open(serve(large));
  assert.deepEqual(await model('cacheStatus', { filter: ['t2'] }), { storedBytes: 0, totalBytes: 7 * MIB });
  await model('prefetch', { filter: ['t2'] });
  assert.deepEqual(await model('cacheStatus', { filter: ['t2'] }), {
    storedBytes: 7 * MIB,
    totalBytes: 7 * MIB,
  });
  const { storedBytes, totalBytes } = await model('cacheStatus');
  assert.ok(totalBytes === DATA_BYTES && storedBytes >= 7 * MIB && storedBytes < 8 * MIB);
  await loadOffline(large, { filter: ['t2'] });

  server.reset();
  const progress = await model.handle.evaluate(async ({ model }) => {
    const seen = [];
    await model.prefetch({
      onProgress: ({ loadedBytes, totalBytes }) => seen.push([loadedBytes, totalBytes]),
    });
    return seen;
  });
  assert.ok(progress[0][0] >= 7 * MIB && progress.every(([loaded], i) => !i || loaded >= progress[i - 1][0]));
  assert.deepEqual(progress.at(-1), [DATA_BYTES, DATA_BYTES]);
  assert.ok(server.bytesSent < 7 * MIB);
  await model('close');
  await loadOffline(large);
});

test('takes the companions of a chosen weight along', async () => {
  const files = serve(servedFixture('mlx-affine'));
  const model = await open(files);
  const { name, bytes } = await model.handle.evaluate(({ model }) => {
    const { name, size, storage } = [...model.tensors.values()].find(
      ({ storage }) => storage?.companions?.length,
    );
    return {
      name,
      bytes: storage.companions.reduce(
        (sum, { tensorId }) => sum + model.storedTensors.get(tensorId).size,
        size,
      ),
    };
  });
  await model('prefetch', { filter: [name] });
  assert.deepEqual(await model('cacheStatus', { filter: [name] }), { storedBytes: bytes, totalBytes: bytes });
  await model('close');
});

test('says that a download does not fit before any of it is asked for, and works once it does', async () => {
  const model = await open(serve(large));
  await listCache();
  await setQuota(10 * MIB);
  server.reset();
  const { error } = await model('prefetch');
  assert.deepEqual([error.code, server.log], ['STORAGE', []]);
  assert.match(error.message, /needs \d+ more bytes.*quota/);
  assert.equal(await model('prefetch', { filter: ['t3'] }), undefined);
  await setQuota();
  assert.equal(await model('prefetch'), undefined);
  await model('close');
  await loadOffline(large);
});

test('fails when the room goes while it downloads, and resumes', async () => {
  const model = await open(serve(large));
  await listCache();
  let shrunk;
  server.reset(() => {
    shrunk ??= setQuota(MIB);
    return { latency: 300 };
  });
  assert.equal((await model('prefetch')).error.code, 'STORAGE');
  await shrunk.then(() => setQuota());
  server.reset();
  assert.equal(await model('prefetch'), undefined);
  await model('close');
  await loadOffline(large);
});

test('stores a whole open model again after deleteCache', async () => {
  const files = serve(servedFixture('fp8-block'));
  const model = await open(files);
  await model('prefetch');
  await deleteCache();
  assert.equal((await model('cacheStatus')).storedBytes, 0);
  assert.equal(await model('prefetch'), undefined);
  await model('close');
  await loadOffline(files);
});

test('ends beside loads of the same tensors, and beside an iterator that is paused', async () => {
  const model = await open(serve(large));
  await model.handle.evaluate(async ({ model }) => {
    const paused = model.streamToCPU({ filter: ['t1', 't2', 't3'] });
    await paused.next();
    await Promise.all([model.prefetch(), model.loadTensorToCPU('t0'), model.prefetch({ filter: ['t2'] })]);
    await paused.return();
  });
  await model('close');
  await loadOffline(large);
});

test('checks hashes as a load does', async () => {
  const wrong = await open(serve(large), { sha256: sha256('other') });
  assert.equal((await wrong('prefetch')).error.code, 'INTEGRITY');
  await wrong('close');
  assert.deepEqual(await listCache(), []);
  const right = await open(large, { sha256: sha256(large.bytes) });
  assert.equal(await right('prefetch'), undefined);
  await right('close');
  await loadOffline(large);
});

test('ends on an abort, and keeps what it has', async () => {
  const model = await open(serve(large));
  const reason = await model.handle.evaluate(({ model }) => {
    const abort = new AbortController();
    return model
      .prefetch({ signal: abort.signal, onProgress: () => abort.abort('enough') })
      .catch((error) => error);
  });
  assert.equal(reason, 'enough');
  assert.ok((await model('cacheStatus')).storedBytes > 0);
  await model('close');
  await load(large);
});

test('refuses bad input before any request', async () => {
  const [model, uncached] = [await open(serve(large)), await open(large, { cache: false })];
  server.reset();
  for (const method of ['prefetch', 'cacheStatus']) {
    assert.equal((await model(method, { filter: ['t0', 'nope'] })).error.code, 'NOT_FOUND');
    assert.equal((await model(method, { filter: 't0' })).error.code, 'INVALID_ARGUMENT');
  }
  for (const options of ['all', { onProgress: 1 }]) {
    assert.equal((await model('prefetch', options)).error.code, 'INVALID_ARGUMENT');
  }
  assert.match((await uncached('prefetch')).error.message, /cache: true/);
  assert.deepEqual(await uncached('cacheStatus'), { storedBytes: 0, totalBytes: DATA_BYTES });
  await Promise.all([model('close'), uncached('close')]);
  assert.match((await model('prefetch')).error.message, /closed/);
  assert.deepEqual(server.log, []);
  await inTabWith(
    () => delete Navigator.prototype.storage,
    async (tab) => assert.equal((await (await open(large, {}, tab))('prefetch')).error.code, 'STORAGE'),
  );
});

test('keeps the files that readFile has read with the model, and notices when they change', async () => {
  const files = serve(servedFixture('mlx-affine'));
  const tokenizer = `{"vocab": "${'x'.repeat(3 * MIB)}"}`;
  const read = async (options) => {
    const model = await open(files, options);
    const names = ['tokenizer.json', 'tokenizer.json', 'config.json', 'empty.txt', 'merges.txt'];
    const results = await Promise.all(names.map((name) => model('readFile', name)));
    await model('prefetch');
    await model('close');
    return results.map((result) => result.error?.code ?? sha256(result));
  };
  for (const text of [tokenizer, '{"vocab": "new"}']) {
    Object.assign(server.files, {
      '/mlx-affine/tokenizer.json': text,
      '/mlx-affine/empty.txt': new Uint8Array(),
    });
    const expected = [...[text, text, files.files['/mlx-affine/config.json'], ''].map(sha256), 'NOT_FOUND'];
    server.reset();
    assert.deepEqual(await read(), expected);
    server.reset({ reset: true });
    assert.deepEqual(await read({ retries: 0 }), expected);
    assert.equal((await listCache()).length, 4);
  }
  await deleteCache(server.url(files.path));
  assert.deepEqual(await listCache(), []);
});
