// A server that is down, busy or sends pages is waited for; a wrong URL is not.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { openModel } from 'tensorferry';
import { load } from '../support/loads.mjs';
import { assertLoaded, servedBytes, servedFixture, sha256 } from '../support/served-models.mjs';
import { seededBytes, startServer } from '../support/server.mjs';

const single = servedBytes([[1000], [1000]]);
const manifest = servedFixture('manifest');
const server = await startServer({ files: { ...single.files, ...manifest.files } });
afterEach(() => server.idle().then(() => server.reset()));
after(() => server.close());

/** Options under which each wait before a retry takes no real time, and the clock that those waits move. */
function fastForward(t) {
  const clock = { now: 0, notices: [] };
  const { setTimeout: realTimeout } = globalThis;
  const realNow = performance.now.bind(performance);
  let due;
  t.mock.method(performance, 'now', () => realNow() + clock.now);
  t.mock.method(globalThis, 'setTimeout', (action, delay, ...rest) => {
    if (delay !== due) return realTimeout(action, delay, ...rest);
    due = undefined;
    clock.now += delay;
    return realTimeout(action);
  });
  const onRetry = (notice) => {
    clock.notices.push(notice);
    due = notice.delay;
  };
  return [{ onRetry }, clock];
}

const OUTAGES = {
  resets: { reset: true },
  503: { status: 503 },
  429: { status: 429 },
  'a captive portal': { html: '<!doctype html><title>Sign in</title>' },
};
for (const [name, outage] of Object.entries(OUTAGES)) {
  for (const [kind, model] of Object.entries({ 'an open model': single, 'a manifest': manifest })) {
    test(`${kind} rides out almost five minutes of ${name}, and gives up after five`, async (t) => {
      const [options, clock] = fastForward(t);
      const [tensor] = Object.keys(model.digests);
      const loadAfter = async (length) => {
        server.reset();
        const opened = await openModel(server.url(model.path), { ...options, verify: false });
        const start = performance.now();
        server.reset(() => performance.now() < start + length && outage);
        const loading = opened
          .loadTensorToCPU(tensor, { output: model.output })
          .finally(() => opened.close());
        return [await loading.then(sha256, ({ code }) => code), performance.now() - start];
      };
      assert.equal((await loadAfter(295_000))[0], model.digests[tensor]);
      const last = clock.notices.at(-1);
      assert.equal(last.status, outage.html ? 200 : outage.status);
      assert.ok(last.file && last.waited + last.delay > 290_000);
      const [code, waited] = await loadAfter(Infinity);
      assert.equal(code, outage.html && model === manifest ? 'NOT_A_MODEL' : 'NETWORK');
      assert.ok(waited >= 300_000 && waited < 360_000, `${waited} ms`);
    });
  }
}

test('waits as RateLimit says, also before the first reply', async (t) => {
  const [options, clock] = fastForward(t);
  const limits = ['"api";r=40;t=280, "resolvers";r=0;t=123', 'limit=9, remaining=0, reset=77'];
  server.reset(({ index }) => limits[index] && { status: 429, headers: { ratelimit: limits[index] } });
  assertLoaded(await load(server.url(single.path), options), single);
  assert.deepEqual(
    clock.notices.map(({ delay }) => delay),
    [123_000, 77_000],
  );
});

test('a wrong URL fails within seconds', async (t) => {
  const [options, clock] = fastForward(t);
  for (const [behaviour, code] of [
    [{ reset: true }, 'NETWORK'],
    [{ status: 502 }, 'NETWORK'],
    [{ status: 404 }, 'NOT_FOUND'],
    [{ html: '<!doctype html>' }, 'NOT_A_MODEL'],
  ]) {
    clock.now = 0;
    server.reset(behaviour);
    assert.equal((await load(server.url(single.path), options)).error.code, code);
    assert.ok(clock.now < 7000);
  }
});

test('so does a shard that an app server answers with its page', async (t) => {
  const [options, clock] = fastForward(t);
  server.reset(({ path }) => path.includes('00002') && { html: '<!doctype html><title>App</title>' });
  const { error } = await load(server.url(manifest.path), options);
  assert.deepEqual([error.code, error.file], ['NOT_A_MODEL', 'shard_00002.bin']);
  assert.ok(clock.now < 7000);
});

test('`retryTimeout` bounds the wait, and without `onRetry` a long one is a warning', async () => {
  server.reset(({ index }) => index && { status: 429, headers: { 'retry-after': '4' } });
  const warnings = [];
  const stop = new AbortController();
  const onWarning = (text) => warnings.push(text) && stop.abort('seen');
  const model = await openModel(server.url(single.path), { onWarning });
  await assert.rejects(model.loadTensorToCPU('t0', stop), (error) => error === 'seen');
  assert.match(warnings.join(), /model\.safetensors.*429.*300 s/);
  server.reset(({ index }) => index && { status: 503 });
  assert.equal((await load(server.url(single.path), { retryTimeout: 50 })).error.code, 'NETWORK');
});

const SHARD = seededBytes(4096);
const PAGE = '<!doctype html><title>Sign in</title>';
const PAGES = {
  'a page of the same length': { html: PAGE.padEnd(SHARD.length) },
  'a longer page': { html: PAGE.padEnd(9999) },
  'a page without a length': { html: PAGE.padEnd(9999), headers: { 'content-length': null } },
  'a page without a type': { html: PAGE.padEnd(9999), headers: { 'content-type': null } },
  'a page with its own ETag': { html: PAGE, headers: { etag: '"portal"' } },
  'words that are called a page': { html: 'Service unavailable'.padEnd(SHARD.length) },
  'a JSON error': { status: 200, body: '{"error": "busy"}'.padEnd(SHARD.length) },
};
for (const [name, page] of Object.entries(PAGES)) {
  test(`${name} as a shard's first reply is never weights, and is forgotten`, async () => {
    const tensor = (offset, size) => ({ shard: 0, offset, size, shape: [size], dtype: 'U8', role: 'other' });
    server.files['/page/shard.bin'] = SHARD;
    server.files['/page/manifest.json'] = JSON.stringify({
      version: 1,
      totalSize: SHARD.length,
      shards: [{ filename: 'shard.bin', size: SHARD.length }],
      tensors: { first: tensor(0, 16), later: tensor(16, 1000), last: tensor(1016, 3080) },
    });
    for (const [tensorName, start, end] of [
      ['first', 0, 16],
      ['later', 16, 1016],
      ['last', 1016, SHARD.length],
    ]) {
      server.reset();
      const model = await openModel(server.url('/page/manifest.json'), { retries: 0 });
      server.reset(page);
      await assert.rejects(model.loadTensorToCPU(tensorName), { file: 'shard.bin' });
      server.reset();
      assert.ok(SHARD.subarray(start, end).equals(await model.loadTensorToCPU(tensorName)));
      model.close();
    }
  });
}
