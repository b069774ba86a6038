import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertUnchecked,
  browser,
  CHECK_BYTES,
  completeFiles,
  deleteCache,
  large,
  listCache,
  load,
  loadOffline,
  openInPage,
  readStored,
  serve,
  server,
  storedPaths,
  tryLoad,
} from '../support/cache-rig.mjs';
import { assertLoaded, MIB, rangeStart, servedBytes, servedFixture } from '../support/served-models.mjs';
import { seededBytes, until } from '../support/server.mjs';
import { ggufFile } from '../support/writers.mjs';

const BLOCK = 4 * MIB;
const noValidators = { headers: { etag: null, 'last-modified': null } };

test('stores a file in the pass that loads it, and then only checks it', async () => {
  const url = server.url(serve(large).path);
  const size = large.bytes.length;
  await load(large, { to: 'gpu' });
  const starts = server.log.slice(1).map(rangeStart);
  assert.deepEqual(starts, [...new Set(starts)], 'a range was asked for twice');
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
    const { warnings } = assertLoaded(await tryLoad(model, { filter }), model, filter);
    assert.equal(warnings.length, answer.status === 403 ? 1 : 0);
    assert.ok(server.log.some(({ path }) => path.endsWith('config.json')));
    server.reset({ reset: true });
    const offline = assertLoaded(await tryLoad(model, { filter, retries: 0 }), model, filter);
    assert.deepEqual(offline.warnings.slice(1), warnings);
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
    assertUnchecked(await tryLoad(model, { stallTimeout: 100, retries: 2 }), model);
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
    // Finding out that a server compresses takes three failed ranges, with or without a cache.
    assert.ok(server.log.length <= (behaviour.gzip ? 4 : 2), `${server.log.length} requests`);
    await loadOffline(model);
  });
}

for (const behaviour of [{}, { cors: 'hide' }]) {
  test(`completes files that end at a round offset, with ${JSON.stringify(behaviour)}`, async () => {
    for (const past of [-1, 0, 1]) {
      const model = serve(servedBytes([[BLOCK - 1024 + past]], { path: `/edge${past}` }), behaviour);
      await load(model);
      assert.ok((await completeFiles()).includes(model.path), model.path);
    }
  });
}

test('stores a header of several megabytes', async () => {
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
  assert.ok(server.log.every((request) => rangeStart(request) < large.bytes.length - MIB));
  assert.deepEqual(await completeFiles(), [large.path]);
});

test('resumes a download that broke off anywhere', async () => {
  const size = large.bytes.length;
  let resumed = 0;
  for (const limit of [500, BLOCK - 1, BLOCK, 2 * BLOCK + 1, size - 1]) {
    await deleteCache();
    serve(large, (request) => {
      const left = limit - rangeStart(request);
      return left > 0 ? { maxRange: left } : { status: 403 };
    });
    assert.equal((await tryLoad(large)).error.code, 'HTTP');
    const [{ storedBytes } = { storedBytes: 0 }] = await listCache();
    assert.ok(storedBytes <= limit, `${storedBytes} of ${limit}`);
    resumed += storedBytes;
    await load(serve(large));
    assert.ok(server.bytesSent <= size - storedBytes + MIB, `${server.bytesSent} after ${storedBytes}`);
    assert.deepEqual(await completeFiles(), [large.path]);
  }
  assert.ok(resumed > 2 * BLOCK, `only ${resumed} bytes were kept`);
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
    assert.equal((await listCache()).length, 1);
    await loadOffline(third);
  });
}

test('drops the old shards when the opened file changes', async () => {
  const model = serve(servedFixture('manifest'));
  await load(model);
  server.files[model.path] = `${model.files[model.path]}\n`;
  await tryLoad(model, { to: 'nowhere' });
  assert.ok((await listCache()).every(({ url }) => url === server.url(model.path)));
});

test('stores the shards again in the load that finds a new manifest', async () => {
  const model = serve(servedFixture('manifest'));
  await load(model);
  server.files[model.path] = `${model.files[model.path]}\n`;
  await load(model);
  await loadOffline(model);
});

test('serves two tabs that load the same file at once', async () => {
  const tabs = [await browser.newPage(), await browser.newPage()];
  serve(large);
  for (let round = 0; round < 2; round++) await Promise.all(tabs.map((tab) => load(large, {}, tab)));
  await Promise.all(tabs.map((tab) => tab.close()));
  assert.equal((await listCache()).length, 1);
  const data = (await storedPaths()).filter((path) => /\/\d+$/.test(path));
  assert.deepEqual(
    (await Promise.all(data.map(readStored))).map(({ length }) => length),
    [large.bytes.length],
  );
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

test('fetches little more than the rows that are asked for, and then has them', async () => {
  const [rowCount, rowBytes] = [8000, 1500];
  const table = serve(servedBytes([[rowCount, rowBytes]]));
  const rows = Array.from({ length: 64 }, (_, i) => 400 + ((i * 4973) % 7600));
  const readAll = async (options) => {
    const model = await openInPage(server.url(table.path), options);
    server.reset(server.behaviour);
    const read = await Promise.all(
      rows.map((row) => model('loadTensorToCPU', 't0', { rows: [row, row + 1] })),
    );
    assert.deepEqual(
      read,
      rows.map((row) => table.tensors.t0.subarray(row * rowBytes, (row + 1) * rowBytes)),
    );
    await model('close');
    return server.log.length;
  };
  const requests = await readAll();
  assert.ok(server.bytesSent <= 2 * 64 * rowBytes + 256 * 1024, `${server.bytesSent} bytes were sent`);
  assert.ok(requests <= 64);
  server.reset({ reset: true });
  assert.equal(await readAll({ retries: 0 }), 0);

  await load(serve(table));
  assert.ok(server.log.length < 16, `the rows cut the table into ${server.log.length} requests`);
  await loadOffline(table);
});

for (const order of ['forwards', 'backwards', 'together']) {
  test(`completes a padded file that is loaded tensor by tensor, ${order}`, async () => {
    const tensors = [5, 300_001, 7, 2049, 400_003, 11].map((length, i) => ({
      name: `t${i}`,
      dtype: 'F16',
      shape: [length],
    }));
    server.files['/padded.gguf'] = ggufFile({ tensors, alignment: 4096 }).bytes();
    const model = await openInPage(server.url('/padded.gguf'));
    const one = ({ name }) => model('loadTensorToCPU', name, { output: 'raw' });
    if (order === 'together') await Promise.all(tensors.map(one));
    else for (const tensor of order === 'forwards' ? tensors : tensors.reverse()) await one(tensor);
    await model('close');
    assert.deepEqual(await completeFiles(), ['/padded.gguf']);
  });
}

test('gives tensors that were stored apart in one load offline, although the bytes between them are missing', async () => {
  const model = serve(servedBytes([[MIB], [20_000], [100_000], [20_000], [MIB]]));
  for (const name of ['t1', 't3']) await load(model, { filter: [name] });
  await loadOffline(model, { filter: ['t1', 't3'] });
});

test('gives the right bytes for any mix of stored and missing ranges, asked for together', async () => {
  const table = serve(servedBytes([[6000, 1001]]));
  const picks = new Uint16Array(seededBytes(4 * 60, 7).buffer);
  const model = await openInPage(server.url(table.path));
  for (let round = 0; round < 6; round++) {
    const check = async (index) => {
      const start = picks[2 * index] % 5999;
      const end = Math.min(start + 1 + (picks[2 * index + 1] % 4 ** round), 6000);
      const bytes = await model('loadTensorToCPU', 't0', { rows: [start, end] });
      assert.ok(bytes.equals(table.tensors.t0.subarray(start * 1001, end * 1001)), `rows ${start} to ${end}`);
    };
    await Promise.all(Array.from({ length: 10 }, (_, i) => check(10 * round + i)));
  }
  await model('close');
  await load(table);
  await loadOffline(table);
});

test('uses what another tab has stored since the model was opened', async () => {
  const model = await openInPage(server.url(serve(large).path), { retries: 0 });
  await listCache();
  const tab = await browser.newPage();
  await load(large, {}, tab);
  await tab.close();
  server.reset({ reset: true });
  assert.equal((await model('cacheStatus')).storedBytes, large.bytes.length - 1024);
  assert.ok(large.tensors.t3.equals(await model('loadTensorToCPU', 't3')));
  await model('close');
});

test('sends its first request while the WebAssembly is still on its way', async () => {
  for (const cache of [false, true, true]) {
    const tab = await browser.newPage();
    serve(large);
    await tab.route('**/*.wasm', (route) => until(() => server.log.length).then(() => route.continue()));
    await load(large, { cache, filter: ['t1'] }, tab);
    await tab.close();
  }
});
