// Opens what release 0.1.0 stored. tests/released/README.md says where the bytes come from.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { brotliDecompressSync } from 'node:zlib';
import { azure, HOST, patterned, LOADS as RECORDED, s3, VALIDATORS } from '../released/models.mjs';
import {
  assertUnchecked,
  CHECK_BYTES,
  deleteCache,
  forbidWorkers,
  inTabWith,
  listCache,
  page,
  readStored,
  serve,
  server,
  setQuota,
  storedPaths,
  storedRecords,
  writeStored,
} from '../support/cache-rig.mjs';
import { assertLoaded, callInPage, LOADS, MIB, sha256 } from '../support/served-models.mjs';

const snapshot = JSON.parse(
  brotliDecompressSync(readFileSync(new URL('../released/cache-1.json.br', import.meta.url))),
);
const { models } = snapshot;
const urlOf = ({ path }, query = '') => `http://${HOST}${path}${query}`;
const oldPaths = async () => (await storedPaths()).filter((path) => path.startsWith('tensorferry/v1/'));

/** Puts back the files that were stored for one model, and gives them by path. */
async function restore(model) {
  const files = Object.entries(snapshot.files).map(([path, text]) => [path, Buffer.from(text, 'base64')]);
  const folders = files
    .filter(
      ([path, bytes]) => path.endsWith('entry.json') && JSON.parse(bytes).model.startsWith(urlOf(model)),
    )
    .map(([path]) => path.replace(/[^/]+$/, ''));
  const own = files.filter(([path]) => folders.some((folder) => path.startsWith(folder)));
  for (const [path, bytes] of own) await writeStored(path, bytes);
  return Object.fromEntries(own);
}

function tryLoad(model, { query, where = page, ...options } = {}) {
  return callInPage(where, LOADS, 'load', urlOf(model, query), {
    cache: true,
    output: model.output,
    retries: 0,
    ...options,
  });
}

async function loadOffline(model, options) {
  server.reset({ reset: true });
  assertUnchecked(await tryLoad(model, options), model, options?.filter);
}

for (const [name, { loads }] of Object.entries(RECORDED)) {
  test(`opens ${name} offline, before and after it has moved to format 2`, async () => {
    await restore(models[name]);
    const listed = await listCache();
    assert.ok(listed.length && listed.every(({ complete }) => complete === (name !== 'part')));
    for (let round = 0; round < 2; round++) await loadOffline(models[name], loads[0]);
    assert.deepEqual(await listCache(), listed);
    assert.deepEqual(await oldPaths(), []);
    assert.doesNotMatch(await storedRecords(), /SECRET/);
  });
}

test('opens signed copies under any signature, and keeps one of them', async () => {
  await restore(models.signed);
  await restore(models.signedShards);
  await loadOffline(models.signed, { query: s3('SECRET2') });
  await loadOffline(models.signed, { query: s3('another') });
  for (const signature of ['one', 'another'])
    await loadOffline(models.signedShards, { query: azure(signature) });
  assert.deepEqual(await oldPaths(), []);
  const usage = await page.evaluate(async () => (await navigator.storage.estimate()).usage);
  assert.ok(usage < 9 * MIB, `${usage} bytes are in use`);
});

test('checks an old copy with one request, completes a part, and replaces a changed file', async () => {
  for (const name of ['whole', 'part']) {
    await restore(models[name]);
    const model = serve(patterned(models[name].path), VALIDATORS);
    assert.deepEqual(assertLoaded(await tryLoad(model), models[name]).warnings, []);
    assert.ok(server.bytesSent <= CHECK_BYTES + (name === 'part' ? 8 * MIB : 0));
    await loadOffline(model);
  }
  await deleteCache();
  await restore(models.whole);
  const newer = serve(patterned(models.whole.path, 1));
  assertLoaded(await tryLoad(newer), newer);
  assert.deepEqual([(await listCache()).length, await oldPaths()], [1, []]);
});

test('opens an old copy where the quota leaves no room to move it, or for only some of it', async () => {
  for (const room of [0, 2000, 3 * MIB, 5 * MIB]) {
    await setQuota();
    await deleteCache();
    await restore(models.whole);
    await setQuota(room + (await page.evaluate(async () => (await navigator.storage.estimate()).usage)));
    for (let round = 0; round < 2; round++) await loadOffline(models.whole);
    await setQuota();
    await loadOffline(models.whole);
    assert.deepEqual(await oldPaths(), []);
  }
});

/** What a crash can leave of the files in format 2, while the old blocks have not been removed yet. */
const crashes = {
  'all of them written': () => undefined,
  'the record empty': (name) => name === 'entry.json' && [[], { length: 0 }],
  'the index cut short': (name) => name === 'index' && [[], { length: 1000 }],
  'rows whose data never reached the disk': (name) =>
    name === '0' && [new Uint8Array(MIB), { position: 4 * MIB, length: 6 * MIB }],
};
for (const [name, damage] of Object.entries(crashes)) {
  test(`loses nothing to a crash during the move, with ${name}`, async () => {
    await restore(models.whole);
    await loadOffline(models.whole);
    assert.deepEqual(await oldPaths(), []);
    for (const path of await storedPaths()) {
      const change = damage(path.split('/').at(-1));
      if (change) await writeStored(path, ...change);
    }
    await restore(models.whole);
    for (let round = 0; round < 2; round++) await loadOffline(models.whole);
    assert.deepEqual(await oldPaths(), []);
  });
}

test('moves only the blocks that are read, also from two tabs at once and without a worker', async () => {
  const files = await restore(models.whole);
  await loadOffline(models.whole, { filter: ['t2'] });
  const untouched = Object.keys(files).find((path) => path.endsWith('/1'));
  assert.equal(sha256(await readStored(untouched)), sha256(files[untouched]));
  await inTabWith(forbidWorkers, (where) =>
    Promise.all([loadOffline(models.whole, { where }), loadOffline(models.whole)]),
  );
  await loadOffline(models.whole);
});

const damages = {
  'one wrong byte': [[0xff], { position: 99 }],
  'a tail of zeros': [new Uint8Array(5008), { position: 4 * MIB - 5000 }],
  'half its length': [[], { length: 2 * MIB }],
  'no content': [[], { length: 0 }],
  'too much content': [[], { length: 4 * MIB + 99 }],
};
for (const [name, damage] of Object.entries(damages)) {
  test(`never serves an old block with ${name}, and replaces it`, async () => {
    const files = await restore(models.whole);
    await writeStored(
      Object.keys(files).find((path) => path.endsWith('/1')),
      ...damage,
    );
    server.reset({ reset: true });
    assert.equal((await tryLoad(models.whole)).error.code, 'NETWORK');
    assertLoaded(await tryLoad(serve(patterned(models.whole.path), VALIDATORS)), models.whole);
    assert.ok(server.bytesSent < 5 * MIB);
    await loadOffline(models.whole);
  });
}

test('deletes old copies by their signed or their plain URL', async () => {
  await restore(models.signed);
  await restore(models.signedShards);
  await deleteCache(urlOf(models.signedShards, azure('SECRET3')));
  assert.equal((await listCache()).length, 1);
  await deleteCache(urlOf(models.signed));
  assert.deepEqual(await storedPaths(), []);
});
