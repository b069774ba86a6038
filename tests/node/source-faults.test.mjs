import assert from 'node:assert/strict';
import { test } from 'node:test';
import { seededBytes, until } from '../support/server.mjs';

import {
  checkLoad,
  checkRandomAccess,
  FILE,
  HEADER,
  nth,
  open,
  readHeader,
  readRange,
  same,
  server,
  url,
} from '../support/sources.mjs';
import { patternBytes } from '../support/writers.mjs';

test('resumes from the last byte', async () => {
  server.reset(nth([{ endAfter: 12_345 }]));
  same(await readRange(await open(url), 0, FILE.length), FILE);
  assert.equal(server.log[1].headers.range, `bytes=12345-${FILE.length - 1}`);
});

test('gives the right bytes under seeded mixes of faults', async () => {
  for (let seed = 1; seed <= 25; seed++) {
    const dice = seededBytes(4096, seed);
    const base = [{}, { ranges: 'ignore' }, { headers: { 'content-range': null } }][seed % 3];
    server.reset(({ index }) => {
      const at = 2 + dice[index + 2048] * 300;
      const faults = [{ cutAfter: at }, { endAfter: at }, { maxRange: at }, { ranges: 'ignore' }];
      return { ...base, ...(index % 3 < 2 && faults[dice[index] % 5]) };
    });
    await checkRandomAccess(await open(url));
  }
  await server.idle();
});

test('outlasts stalls before and within a body', async () => {
  server.reset(nth([{ hang: true }, { stallAfter: 50_000 }]));
  same(await readRange(await open(url, { stallTimeout: 100 }), 0, FILE.length), FILE);
  await server.idle();
});

test('counts retries afresh after progress', async () => {
  const statuses = [408, 429, 500, 503];
  server.reset(({ index }) => (index % 2 ? { maxRange: 75_000 } : { status: statuses[index / 2] }));
  same(await readRange(await open(url, { retries: 1 }), 0, FILE.length), FILE);
});

test('waits as Retry-After says, and asks each minute when that is too long', async (t) => {
  const delays = [];
  t.mock.method(globalThis, 'setTimeout', (resolve, delay) => delays.push(delay) && resolve());
  t.mock.method(Date, 'now', () => 0);
  const answers = ['2', new Date(30_000).toUTCString(), '86400', 'soon'];
  const busy = async () => new Response('', { status: 429, headers: { 'retry-after': answers.shift() } });
  const source = await open(url, { fetch: busy, retries: 4, stallTimeout: Infinity });
  await assert.rejects(readRange(source, 0, 9), { code: 'NETWORK', status: 429 });
  assert.deepEqual(delays, [2000, 30_000, 60_000, 800]);
});

test('gives each refusal its own message, without the query string or headers', async () => {
  const messages = new Set();
  const leaky = (target, init) => Promise.reject(new Error(target + JSON.stringify(init)));
  for (const [behaviour, code, pattern, fetch] of [
    [{ status: 401 }, 'HTTP', /token/],
    [{ status: 403 }, 'HTTP', /access/],
    [{ status: 404 }, 'NOT_FOUND', /URL/],
    [{ status: 418 }, 'HTTP', /418/],
    [{ status: 502 }, 'NETWORK', /502/],
    [{ reset: true }, 'NETWORK', /CORS/],
    [{}, 'NETWORK', /CORS/, leaky],
  ]) {
    server.reset(behaviour);
    const source = await open(`${url}?key=secret`, { retries: 1, headers: { 'x-key': 'secret' }, fetch });
    const error = await readRange(source, 0, 9).catch((failure) => failure);
    assert.deepEqual([error.code, error.file, error.status], [code, 'model.bin', behaviour.status]);
    assert.match(error.message, pattern);
    assert.doesNotMatch(error.stack + error.cause + JSON.stringify(error), /secret/);
    messages.add(error.message);
  }
  assert.equal(messages.size, 6);
  await assert.rejects(open(url, { headers: { key: 'se\ncret' } }), ({ message }) => !/cret/.test(message));
});

for (const [name, headers, replacement] of [
  ['ETag', { 'last-modified': null }, seededBytes(FILE.length, 2)],
  ['Last-Modified', { etag: null }, seededBytes(FILE.length, 2)],
  ['size', { etag: null, 'last-modified': null }, seededBytes(FILE.length + 1, 2)],
  ['range', { etag: null, 'last-modified': null }, seededBytes(10, 2)],
]) {
  test(`notices a changed file by its ${name}`, async () => {
    server.reset({ headers });
    const source = await readHeader(await open(url));
    server.files['/repo/model.bin'] = replacement;
    await assert.rejects(readRange(source, HEADER, 9000), { code: 'SOURCE_CHANGED' });
    await server.idle();
  });
}

test('takes a weakened or -gzip ETag for the same file', async () => {
  server.reset(({ index }) => ({ headers: { etag: ['"v1"', 'W/"v1"', '"v1-gzip"'][index % 3] } }));
  await checkRandomAccess(await open(url));
});

test('never delivers a page that arrives during a load', async () => {
  const html = '<html>Sign in'.padEnd(FILE.length);
  for (const page of [{ html }, { html, headers: { 'content-type': null } }]) {
    server.reset(nth([{}, {}, page]));
    await checkLoad(await open(url));
    server.reset(({ index }) => (index > 1 ? page : {}));
    await assert.rejects(checkLoad(await open(url, { retries: 1 })), { code: 'NETWORK' });
  }
});

const stages = {
  'waiting for a reply': { hang: true },
  'reading a body': { stallAfter: 10 },
  'backing off': { status: 503, headers: { 'retry-after': '50' } },
};
for (const [stage, behaviour] of Object.entries(stages)) {
  for (const by of ['abort', 'close']) {
    test(`${by} while ${stage} leaves no request or timer`, async (t) => {
      const set = t.mock.method(globalThis, 'setTimeout');
      const clear = t.mock.method(globalThis, 'clearTimeout');
      const timers = () =>
        set.mock.calls
          .filter(({ arguments: [, delay] }) => delay === 54_321 || delay === 50_000)
          .filter(({ result }) => !clear.mock.calls.some((call) => call.arguments[0] === result));
      server.reset(behaviour);
      const abort = new AbortController();
      const source = await open(url, { stallTimeout: 54_321 });
      const reading = readRange(source, 0, 9999, abort);
      await until(() => server.log.length && (behaviour.hang || clear.mock.callCount()) && timers().length);
      if (by === 'abort') abort.abort('stop');
      else source.close();
      await assert.rejects(reading, (error) => error === 'stop' || /closed/.test(error.message));
      await server.idle();
      assert.equal(timers().length, 0);
      assert.equal(server.log.length, 1);
    });
  }
}

test('aborts a custom fetch that ignores the signal', async () => {
  server.reset({ latency: 30, stallAfter: 10 });
  const abort = new AbortController();
  const reading = readRange(await open(url, { fetch: (target) => fetch(target) }), 0, 99, abort);
  await until(() => server.log.length);
  abort.abort('stop');
  await assert.rejects(reading, (error) => error === 'stop');
  await server.idle();
});

test('connection resets at open leave Range on', async () => {
  for (const resets of [
    [0, 1],
    [0, 1, 3],
    [0, 1, 2, 3],
  ]) {
    server.files['/huge'] = { size: 2 ** 31, read: patternBytes };
    server.reset(({ index }) => ({ reset: resets.includes(index), bytesPerSecond: 2e7 }));
    const source = await open(server.url('/huge'));
    await readRange(source, 0, 1000);
    source.accept(1000);
    same(await readRange(source, 2 ** 30, 2 ** 30 + 99), patternBytes(2 ** 30, 2 ** 30 + 99));
    assert.equal(source.seekable, true);
    source.close();
    await server.idle();
  }
});

test('one reply with the whole file leaves Range on', async () => {
  server.files['/huge'] = { size: 2 ** 31, read: patternBytes };
  server.reset(nth([{ ranges: 'ignore', bytesPerSecond: 2e7 }]));
  const source = await open(server.url('/huge'));
  await readRange(source, 0, 1000);
  source.accept(1000);
  same(await readRange(source, 2 ** 30, 2 ** 30 + 99), patternBytes(2 ** 30, 2 ** 30 + 99));
  assert.deepEqual([source.seekable, server.log.length], [true, 2]);
  await server.idle();
});

test('loads from a server that drops every request with a Range', async () => {
  server.reset(({ headers }) => ({ reset: !!headers.range }));
  await checkRandomAccess(await open(url));
});

const NO_VALIDATORS = { headers: { etag: null, 'last-modified': null } };
const retrained = Buffer.concat([FILE.subarray(0, 20_000), seededBytes(FILE.length - 20_000, 2)]);

for (const [name, behaviour] of [
  ['serves ranges', {}],
  ['ignores Range', { ranges: 'ignore' }],
]) {
  test(`notices new weights under an old header, on a server without validators that ${name}`, async () => {
    server.reset({ ...NO_VALIDATORS, ...behaviour });
    const source = await readHeader(await open(url));
    same(await readRange(source, 100_000, 150_000), FILE.subarray(100_000, 150_000));
    same(await readRange(source, 50_000, 60_000), FILE.subarray(50_000, 60_000));
    server.files['/repo/model.bin'] = retrained;
    await assert.rejects(
      async () => {
        await readRange(source, 30_000, 40_000);
        await readRange(source, 200_000, 210_000);
      },
      { code: 'SOURCE_CHANGED' },
    );
    source.close();
  });
}

test('never joins two versions where a reply without validators is resumed', async () => {
  for (const endAfter of [10_000, 50_000, 80_000]) {
    server.files['/repo/model.bin'] = FILE;
    server.reset(NO_VALIDATORS);
    const source = await readHeader(await open(url));
    server.reset(({ index, headers }) => {
      if (index && headers.range.endsWith('-299999')) server.files['/repo/model.bin'] = retrained;
      return { ...NO_VALIDATORS, ...(!index && { endAfter }) };
    });
    await assert.rejects(readRange(source, 100_000, FILE.length), { code: 'SOURCE_CHANGED' });
  }
});
