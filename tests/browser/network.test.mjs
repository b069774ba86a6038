// What depends on the browser's own fetch: CORS, redirects, compression and its HTTP cache.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import {
  assertLoaded,
  callInPage,
  LOADS,
  loadInPage,
  MIB,
  servedBytes,
  servedFixture,
} from '../support/served-models.mjs';
import { startServer, until } from '../support/server.mjs';

const split = servedFixture('gguf-split');
const large = servedBytes([[5 * MIB + 1], [77], [4 * MIB]]);
const files = { ...split.files, ...large.files };
const [{ page, pageErrors, close }, server, cdn] = await Promise.all([
  launchBrowser(),
  startServer({ files }),
  startServer({ files }),
]);
const tryLoad = (model, options) => loadInPage(page, server, model, options);
const liveBuffers = () => page.evaluate(async (path) => (await import(path)).liveBuffers.size, LOADS);

afterEach(async () => {
  await Promise.all([server.idle(), cdn.idle()]);
  assert.deepEqual(pageErrors.splice(0), []);
});
after(() => Promise.all([close(), server.close(), cdn.close()]));

const servers = {
  'hides its headers behind CORS': { cors: 'hide' },
  'ignores Range': { ranges: 'ignore' },
  'ignores Range and hides its headers': { ranges: 'ignore', cors: 'hide' },
  'sends the slice as 200 and hides its headers': { ranges: 'as200', cors: 'hide' },
  'caps ranges and hides its headers': { maxRange: MIB, cors: 'hide' },
  'compresses the whole file': { gzip: 'whole' },
  'compresses and hides its headers': { gzip: 'whole', cors: 'hide' },
  'serves ranges of a compressed file': { gzip: 'stored' },
  'compresses each range': { gzip: 'slice' },
  'lets its replies be cached': { headers: { 'cache-control': 'max-age=999' } },
  'cuts every reply': { cutAfter: MIB + 1 },
  'ends every reply early': { endAfter: MIB + 1 },
};
for (const [name, behaviour] of Object.entries(servers)) {
  test(`loads from a server that ${name}`, async () => {
    server.reset(behaviour);
    for (const model of [split, large]) {
      const { progress } = assertLoaded(await tryLoad(model, { to: 'gpu' }), model);
      assert.deepEqual(
        progress,
        progress.toSorted((a, b) => a - b),
      );
      assert.equal(progress.at(-1), 1);
    }
    assert.deepEqual(new Set(server.log.map(({ method }) => method)), new Set(['GET']));
  });
}

test('follows a redirect to another origin, with no preflight', async () => {
  server.reset(({ path }) => ({ redirect: cdn.url(path) }));
  cdn.reset({ cors: 'hide' });
  for (const model of [split, large]) assertLoaded(await tryLoad(model), model);
  assert.ok([...server.log, ...cdn.log].every(({ method }) => method === 'GET'));
});

test('sends a token to every shard, and not on to the origin that it is redirected to', async () => {
  server.reset(({ path, headers }) =>
    headers.authorization ? { redirect: cdn.url(path) } : { status: 401 },
  );
  cdn.reset();
  assertLoaded(await tryLoad(split, { headers: { authorization: 'Bearer t' } }), split);
  assert.ok(cdn.log.length >= 3 && cdn.log.every(({ headers }) => !headers.authorization));
});

test('outlasts a stall, a reset, a 429 and a 503', async () => {
  const faults = [{ stallAfter: 100 }, { reset: true }, {}, { status: 429 }, { status: 503 }, { hang: true }];
  server.reset(({ index }) => faults[index]);
  assertLoaded(await tryLoad(large, { to: 'gpu', stallTimeout: 300 }), large);
  assert.ok(server.log.length > faults.length);
});

test('names CORS when the server does not allow the page', async () => {
  server.reset({ cors: false });
  const { error } = await tryLoad(split, { retries: 1 });
  assert.equal(error.code, 'NETWORK');
  assert.match(error.message, /CORS/);
});

test('a missing file whose 404 has no CORS headers is not taken for an outage', async () => {
  server.reset(({ path }) => path.includes('00002-of') && { status: 404, cors: false });
  const { error } = await tryLoad(split);
  assert.equal(error.code, 'NOT_FOUND');
  assert.match(error.message, /00002-of/);
});

test('notices a changed file when CORS shows only its date', async () => {
  server.reset(({ index }) => {
    if (index === 1) server.files[large.path] = Buffer.from(large.bytes);
    return { cors: 'hide' };
  });
  assert.equal((await tryLoad(large, { to: 'gpu' })).error.code, 'SOURCE_CHANGED');
});

const stages = {
  'the first reply': [0, { hang: true }],
  'the header': [0, { stallAfter: 10 }],
  'a reply with data': [1, { hang: true }],
  'the data': [1, { stallAfter: MIB }],
  'a back-off': [1, { status: 503, headers: { 'retry-after': '50' } }],
};
for (const [stage, [first, behaviour]] of Object.entries(stages)) {
  test(`an abort while waiting for ${stage} leaves no request or buffer`, async () => {
    for (const cache of [false, true]) {
      await callInPage(page, 'tensorferry', 'deleteCache');
      server.reset(({ index }) => index >= first && behaviour);
      const buffers = await liveBuffers();
      const loading = tryLoad(large, { to: 'gpu', cache });
      await until(() => server.log.length > first);
      await callInPage(page, LOADS, 'abort');
      assert.equal((await loading).error.code, 'aborted');
      await server.idle();
      assert.equal(await liveBuffers(), buffers);
    }
  });
}
