// Repositories in a page, and through the cache.
import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';
import {
  assertUnchecked,
  deleteCache,
  listCache,
  openInPage,
  page,
  storedPaths,
  storedRecords,
} from '../support/cache-rig.mjs';
import { commitOf, repositoryFiles, startHub } from '../support/hub.mjs';
import {
  assertLoaded,
  callInPage,
  LOADS,
  MIB,
  servedBytes,
  servedFixture,
} from '../support/served-models.mjs';

const hub = await startHub();
const sharded = servedFixture('fp8-block');
const [one, two, three] = [1, 2, 3].map((seed) => servedBytes([[MIB], [3000]], { seed }));
const settings = { cache: true, hubUrl: hub.origin, retries: 0 };
const tryLoad = (source, { output }, options) =>
  callInPage(page, LOADS, 'load', source, { ...settings, output, ...options });

async function load(source, model, options) {
  hub.reset();
  assert.deepEqual(assertLoaded(await tryLoad(source, model, options), model, options?.filter).warnings, []);
}

async function loadOffline(source, model, options) {
  hub.reset(() => ({ reset: true }));
  assertUnchecked(await tryLoad(source, model, options), model);
}

beforeEach(() => hub.reset());
after(() => hub.close());

test('opens a gated repository page by page, and keeps the token from the file host and the disk', async () => {
  hub.repositories = { 'org/model': { files: repositoryFiles(sharded), gated: true } };
  hub.pageSize = 1;
  assert.match((await tryLoad('hf://org/model', sharded)).error.message, /gated/);
  assert.match((await tryLoad('hf://org/modle', sharded)).error.message, /spelling/);
  assert.deepEqual(await storedPaths(), []);
  const headers = { Authorization: `Bearer ${hub.token}` };
  assertLoaded(await tryLoad('https://huggingface.co/org/model/tree/main', sharded, { headers }), sharded);
  assert.ok(hub.cdn.log.every(({ headers }) => !headers.authorization));
  assert.doesNotMatch(await storedRecords(), RegExp(`${hub.token}|Signature`));
});

test('opens a cached repository with one request, with none at a commit, and offline', async () => {
  const files = repositoryFiles(sharded);
  hub.repositories = { 'org/model': { files } };
  await load('hf://org/model', sharded);
  await load('https://huggingface.co/org/model', sharded);
  assert.deepEqual([hub.log.length, hub.cdn.log.length], [1, 0]);
  await loadOffline('hf://org/model@main', sharded);
  const entries = await listCache();
  assert.deepEqual(
    entries.map(({ url, model, complete }) => [url, model, complete]),
    Object.keys(files)
      .sort()
      .map((name) => [`${hub.origin}/org/model/resolve/main/${name}`, 'hf://org/model', true]),
  );
  await deleteCache('https://huggingface.co/org/model/tree/main');
  assert.deepEqual(await storedPaths(), []);

  for (let round = 0; round < 2; round++) await load(`hf://org/model@${commitOf(files)}`, sharded);
  assert.deepEqual(hub.log, []);
});

test('fetches only the files that a new commit has changed', async () => {
  const repository = { files: { ...repositoryFiles(one), 'tokenizer.json': '{"v": 1}' } };
  hub.repositories = { 'org/model': repository };
  const tokenizer = async () => {
    const model = await openInPage('hf://org/model', settings);
    return `${await model('readFile', 'tokenizer.json').finally(() => model('close'))}`;
  };
  await load('hf://org/model', one);
  assert.equal(await tokenizer(), '{"v": 1}');
  repository.files = { ...repository.files, 'tokenizer.json': '{"v": 2}' };
  await load('hf://org/model', one);
  assert.deepEqual(hub.cdn.log, []);
  assert.equal(await tokenizer(), '{"v": 2}');

  repository.files = { ...repository.files, ...repositoryFiles(two) };
  await load('hf://org/model', two);
  await loadOffline('hf://org/model', two);
  assert.equal(await tokenizer(), '{"v": 2}');
  assert.equal((await listCache()).length, 2);
});

test('keeps the cached commit when the new one is not a model', async () => {
  hub.repositories = { 'org/model': { files: repositoryFiles(one) } };
  await load('hf://org/model', one);
  hub.repositories['org/model'].files = { 'model.safetensors': 'Not a model after all.' };
  assert.equal((await tryLoad('hf://org/model', one)).error.code, 'NOT_A_MODEL');
  await loadOffline('hf://org/model', one);
});

test('completes a cached part from its own commit while only the API is down', async () => {
  hub.repositories = { 'org/model': { files: repositoryFiles(one) } };
  await load('hf://org/model', one, { filter: ['t1'] });
  hub.repositories['org/model'].files = repositoryFiles(two);
  hub.reset(({ path }) => path.startsWith('/api/') && { status: 503 });
  assertUnchecked(await tryLoad('hf://org/model', one), one);
});

test('opens each variant offline at the commit that it was stored from', async () => {
  const repository = { files: { ...repositoryFiles(one, 'small/'), ...repositoryFiles(two, 'large/') } };
  hub.repositories = { 'org/model': repository };
  await load('hf://org/model', one, { variant: 'small' });
  repository.files = { ...repository.files, ...repositoryFiles(three, 'small/') };
  await load('hf://org/model', two, { variant: 'large' });
  await loadOffline('hf://org/model', one, { variant: 'small' });
  await loadOffline('hf://org/model', two, { variant: 'large' });
});

test("shares a copy with the file's plain URL, and caches from a mirror that lists nothing", async () => {
  hub.repositories = { 'org/model': { files: repositoryFiles(one) } };
  await load(`${hub.origin}/org/model/resolve/main/model.safetensors`, one);
  await load('hf://org/model', one);
  assert.ok(hub.cdn.bytesSent < MIB / 8);
  await loadOffline('hf://org/model', one);

  await deleteCache();
  for (const model of [one, two]) {
    hub.repositories['org/model'].files = repositoryFiles(model);
    hub.reset(({ path }) => path.startsWith('/api/') && { status: 404 });
    assertLoaded(await tryLoad('hf://org/model', model), model);
  }
  hub.reset(() => ({ reset: true }));
  assertLoaded(await tryLoad('hf://org/model', two), two);
});
