import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/server.mjs';

import {
  checkLoad,
  checkRandomAccess,
  FILE,
  open,
  readHeader,
  readRange,
  same,
  server,
  url,
} from '../support/sources.mjs';

const hidden = { 'content-range': null, etag: null, 'last-modified': null };
const chunked = { 'content-length': null };
const servers = {
  'behaves well': [{}, true],
  'ignores Range': [{ ranges: 'ignore' }, false],
  'ignores Range and gives no length': [{ ranges: 'ignore', headers: chunked }, false],
  'sends the slice as 200': [{ ranges: 'as200' }, true],
  'sends the slice as 200 with no Content-Range': [{ ranges: 'bare200' }, true],
  'sends the slice as 200 with no length either': [{ ranges: 'bare200', headers: chunked }, false],
  'caps ranges': [{ maxRange: 20_000 }, true],
  'shows no Content-Range or validator': [{ headers: hidden }, true],
  'caps ranges and shows nothing': [{ maxRange: 20_000, headers: { ...hidden, ...chunked } }, true],
  'compresses the whole file': [{ gzip: 'whole' }, false],
  'serves ranges of a compressed file': [{ gzip: 'stored' }, false],
  'compresses each range': [{ gzip: 'slice' }, false],
  'ends every body early': [{ endAfter: 9000 }, true],
  'drops every connection after a few KB': [{ cutAfter: 9000 }, true],
  'ignores Range now and then': [(request) => (request.index % 2 ? { ranges: 'ignore' } : {}), true],
};
for (const [name, [behaviour, seekable]] of Object.entries(servers)) {
  test(`gives the right bytes from one that ${name}`, async () => {
    server.reset(behaviour);
    const source = await open(url);
    await checkRandomAccess(source);
    assert.equal(source.seekable, seekable);
    await server.idle();
  });
}

test('asks only with GET and simple ranges, past the HTTP cache', async () => {
  const modes = new Set();
  const spy = (target, init) => modes.add(init.cache) && fetch(target, init);
  await checkRandomAccess(await open(url, { fetch: spy }));
  assert.deepEqual([...modes], ['no-store']);
  for (const { method, headers } of server.log) {
    assert.equal(method, 'GET');
    assert.match(headers.range, /^bytes=\d+-\d+$/);
    assert.equal(headers['if-range'], undefined);
  }
});

test('reads header and data in one request where Range is ignored', async () => {
  server.reset({ ranges: 'ignore' });
  await checkLoad(await open(url));
  assert.equal(server.log.length, 1);
});

test('parks only a few replies, however many files are open', async () => {
  server.reset({ ranges: 'ignore', stallAfter: 50_000 });
  const sources = [];
  for (let i = 0; i < 9; i++) sources.push(await readHeader(await open(url)));
  await until(() => server.openRequests <= 4);
  for (const source of sources) source.close();
  await server.idle();
});

test('tells the whole file from a slice of the same length', async () => {
  server.reset({ ranges: 'ignore' });
  const source = await open(url);
  same(await readRange(source, 0, FILE.length), FILE);
  same(await readRange(source, 7, 7 + FILE.length), FILE.subarray(7));
});

test('never takes a compressed length as the size', async () => {
  server.files['/repo/model.bin'] = Buffer.alloc(200_000, 'weights');
  server.reset({ gzip: 'whole' });
  const source = await open(url);
  await readRange(source, 0, 100);
  assert.equal(source.size, undefined);
  assert.equal((await readRange(source, 0, Infinity)).length, 200_000);
});

test('follows redirects', async () => {
  server.reset(({ path }) => (path === '/moved' ? { redirect: url } : {}));
  await checkRandomAccess(await open(server.url('/moved')));
});

test('reads an empty file, and past the end', async () => {
  server.files['/empty'] = new Uint8Array();
  for (const behaviour of [{}, { ranges: 'ignore' }, { headers: hidden }]) {
    server.reset(behaviour);
    assert.equal((await readRange(await open(server.url('/empty')), 0, 99)).length, 0);
    assert.equal((await readRange(await open(url), 400_000, 400_100)).length, 0);
  }
});

test('reaches offsets past 2^32', async () => {
  const read = (start, end) => Uint8Array.from({ length: end - start }, (_, i) => (start + i) % 251);
  server.files['/huge'] = { size: 2 ** 36, read };
  const source = await open(server.url('/huge'));
  same(await readRange(source, 2 ** 35 - 5, 2 ** 35 + 5), read(2 ** 35 - 5, 2 ** 35 + 5));
  assert.equal(source.size, 2 ** 36);
});
