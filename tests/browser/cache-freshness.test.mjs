// When a stored copy is trusted, replaced or deleted, and what of its URL is written down.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import {
  assertUnchecked,
  CHECK_BYTES,
  completeFiles,
  deleteCache,
  large,
  listCache,
  load,
  loadOffline,
  openInPage,
  page,
  serve,
  server,
  storedPaths,
  storedRecords,
  tryLoad,
} from '../support/cache-rig.mjs';
import { MIB, servedBytes, servedFixture } from '../support/served-models.mjs';

const versions = (shapes = [[MIB], [MIB]]) => [1, 2].map((seed) => servedBytes(shapes, { seed }));
const withQuery = (model, query) => ({ ...model, path: model.path + query });

const hiccups = {
  'takes 3.5 s': ({ index }) => !index && { latency: 3500 },
  'sends one 503': ({ index }) => !index && { status: 503 },
  'sends three 429': ({ index }) => index < 3 && { status: 429 },
  'resets one connection': ({ index }) => !index && { reset: true },
};
for (const [name, behaviour] of Object.entries(hiccups)) {
  test(`gets the new version from a server that ${name}`, async () => {
    const [old, newer] = versions();
    await load(serve(old), { filter: name.includes('503') ? ['t0'] : undefined });
    await load(serve(newer, behaviour));
    await loadOffline(newer);
  });
}

test('stops waiting for a server that stays silent, and says that the copy is unchecked', async () => {
  const [model] = versions();
  await load(serve(model));
  assertUnchecked(await tryLoad(serve(model, { hang: true })), model);
});

for (const [name, behaviour] of Object.entries({
  validators: {},
  content: { headers: { etag: null, 'last-modified': null } },
})) {
  test(`never joins an unchecked part to a newer file, by its ${name}, and then recovers`, async () => {
    const [old, newer] = versions();
    await load(serve(old, behaviour), { filter: ['t0'] });
    serve(newer, ({ index }) => (index ? behaviour : { status: 503 }));
    const { error, warnings } = await tryLoad(newer, { to: 'gpu', retries: 0 });
    assert.equal(error.code, 'SOURCE_CHANGED');
    assert.match(warnings.join(), /unchecked/);
    await load(newer);
    await loadOffline(newer);
  });
}

test('completes an unchecked part once the server is back', async () => {
  const [model] = versions();
  await load(serve(model), { filter: ['t0'] });
  assertUnchecked(
    await tryLoad(
      serve(model, ({ index }) => !index && { status: 503 }),
      { retries: 0 },
    ),
    model,
  );
  assert.deepEqual(await completeFiles(), [model.path]);
});

test("never pairs unchecked shards with another version's", async () => {
  const model = servedFixture('safetensors-sharded');
  const shards = Object.keys(model.files).filter((path) => path.includes('-of-'));
  const retrained = (path) => [
    path,
    Buffer.concat([model.files[path].subarray(0, -4), Buffer.from([1, 2, 3, 4])]),
  ];
  const newer = { ...model, files: Object.fromEntries(shards.map(retrained)) };
  serve(model);
  const { digests } = await tryLoad(serve(newer), { cache: false });
  assert.notDeepEqual(digests, model.digests);

  for (const lacking of [undefined, shards[0], shards[2]]) {
    for (const failing of [model.path, shards[1]]) {
      await deleteCache();
      await load(serve(model));
      if (lacking) await deleteCache(server.url(lacking));
      const failsOnce = ({ path }) =>
        path === failing && server.log.filter((other) => other.path === path).length === 1;
      serve(newer, (request) => failsOnce(request) && { status: 503 });
      const outcome = await tryLoad(model, { retries: 0 });
      const isWhole = [digests, model.digests].some((version) => isDeepStrictEqual(outcome.digests, version));
      assert.ok(outcome.error || isWhole, `without ${lacking}, and with ${failing} failing`);
      await load({ ...serve(newer), digests });
    }
  }
});

const impostors = {
  'an error in JSON': '{"error": "Try again later"}',
  'other JSON': '{"status": "maintenance"}',
  'a pointer file': `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 99\n`,
  nothing: '',
  'the start of a header': servedBytes([[8]]).bytes.subarray(0, 100),
};
for (const [name, content] of Object.entries(impostors)) {
  test(`keeps a stored model when the server sends ${name} for one of its files`, async () => {
    for (const [fixture, file] of [
      ['gguf-split', 'model-00001-of-00003.gguf'],
      ['gguf-split', 'model-00002-of-00003.gguf'],
      ['manifest', 'manifest.json'],
      ['manifest', 'shard_00003.bin'],
    ]) {
      const model = serve(servedFixture(fixture));
      await load(model);
      const before = await listCache();
      server.files[`/${fixture}/${file}`] = content;
      const { error, warnings } = await tryLoad(model, { retries: 0 });
      assert.ok(error ?? /unchecked/.test(warnings), file);
      assert.deepEqual(await listCache(), before, file);
      await loadOffline(model);
    }
  });
}

test('keeps a stored config.json through an error or a denial in its place', async () => {
  const model = serve(servedFixture('mlx-affine'));
  await load(model);
  for (const answer of [{ status: 200, body: '{"error": "Busy"}' }, { status: 404 }, { status: 403 }]) {
    await tryLoad(
      serve(model, ({ path }) => path.endsWith('config.json') && answer),
      { retries: 0 },
    );
    await loadOffline(model);
  }
});

test('keeps a shard until its successor has passed its hash', async () => {
  const model = serve(servedFixture('manifest'));
  await load(model);
  const shard = '/manifest/shard_00003.bin';
  server.files[shard] = Buffer.from(model.files[shard]).reverse();
  assert.equal((await tryLoad(model)).error.code, 'INTEGRITY');
  await loadOffline(model);
  const { length } = await listCache();
  await load(serve(model));
  assert.equal((await listCache()).length, length);
});

for (const moment of ['opening', 'an abort', 'closing during a load', 'a load']) {
  test(`leaves nothing when deleteCache comes right after ${moment}`, async () => {
    const urls = [serve(servedFixture('gguf-split')), serve(servedFixture('manifest')), serve(large)].map(
      ({ path }) => server.url(path),
    );
    const run = async ({ url, moment, everything }) => {
      const { deleteCache, listCache, openModel } = await import('tensorferry');
      const warnings = [];
      const model = await openModel(url, { cache: true, onWarning: (text) => warnings.push(text) });
      const abort = new AbortController();
      const onProgress = () => (moment === 'an abort' ? abort.abort() : moment !== 'a load' && model.close());
      try {
        if (moment !== 'opening')
          for await (const _ of model.streamToCPU({ signal: abort.signal, onProgress }));
      } catch {}
      model.close();
      await deleteCache(everything ? undefined : url);
      return [await listCache(), warnings];
    };
    for (const url of urls) {
      for (const everything of [true, false]) {
        assert.deepEqual(await page.evaluate(run, { url, moment, everything }), [[], []], url);
        assert.deepEqual(await storedPaths(), []);
      }
    }
  });
}

test('loads on, storing nothing and saying nothing, when its copy is deleted', async () => {
  const [file] = versions();
  await load(serve(file), { filter: ['t0'] });
  const model = await openInPage(server.url(file.path));
  await deleteCache();
  for (const name of ['t0', 't1']) assert.ok(file.tensors[name].equals(await model('loadTensorToCPU', name)));
  assert.deepEqual([await model('warnings'), await storedPaths()], [[], []]);
  await model('close');
});

const signatures = {
  S3: (n) =>
    `X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=SECRET&X-Amz-Date=2024010${n}&X-Amz-Security-Token=SECRET${n}&X-Amz-Signature=SECRET${n}`,
  'S3, version 2': (n) => `AWSAccessKeyId=SECRET&Expires=${n}&Signature=SECRET${n}`,
  'Google Cloud Storage': (n) => `X-Goog-Credential=SECRET&X-Goog-Date=${n}&X-Goog-Signature=SECRET${n}`,
  Azure: (n) => `sv=2022-11-02&se=202${n}&sp=r&sr=c&skoid=SECRET&sig=SECRET${n}`,
  CloudFront: (n) => `Policy=SECRET${n}&Signature=SECRET${n}&Key-Pair-Id=SECRET`,
  'a token': (n) => `token=SECRET${n}`,
};
for (const [name, sign] of Object.entries(signatures)) {
  test(`keeps one copy, and no secret, for URLs signed with ${name}`, async () => {
    const model = serve(servedFixture('gguf-split'));
    await load(withQuery(model, `?v=2&${sign(1)}`));
    const entries = await listCache();
    assert.deepEqual(
      entries.map(({ url }) => new URL(url).search),
      ['?v=2', '?v=2', '?v=2'],
    );
    await load(withQuery(serve(model), `?v=2&${sign(2)}`));
    assert.ok(
      server.log.every(
        ({ query, headers }) => query.endsWith(sign(2)) && headers.range === `bytes=0-${CHECK_BYTES - 1}`,
      ),
    );
    await loadOffline(withQuery(model, `?v=2&${sign(3)}`));
    assert.deepEqual(await listCache(), entries);
    assert.doesNotMatch(await storedRecords(), /SECRET/);
    await deleteCache(server.url(`${model.path}?v=2&${sign(4)}`));
    assert.deepEqual(await storedPaths(), []);
  });
}

test('tells files apart by the rest of the query, and by a token that is all there is', async () => {
  for (const query of ['?versionId=', '?token=SECRET']) {
    const models = [1, 2].map((seed) => servedBytes([[99]], { seed, path: '/download' }));
    for (const [n, model] of models.entries()) await load(withQuery(serve(model), query + n));
    for (const [n, model] of models.entries()) await loadOffline(withQuery(model, query + n));
    assert.doesNotMatch(await storedRecords(), /SECRET/);
    for (const { url } of await listCache()) await deleteCache(url);
    assert.deepEqual(await storedPaths(), []);
  }
});
