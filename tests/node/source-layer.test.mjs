import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, beforeEach, describe, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { seededBytes, startServer, until } from '../support/server.mjs';

const folder = await mkdtemp(join(tmpdir(), 'tensorferry-'));
const outfile = join(folder, 'sources.mjs');
await build({
  stdin: {
    contents: "export * from './js/source/origin.ts'; export * from './js/node/files.ts';",
    resolveDir: fileURLToPath(new URL('../..', import.meta.url)),
  },
  bundle: true,
  format: 'esm',
  platform: 'node',
  outfile,
});
const { resolveOrigin, setPathOpener, openPath } = await import(pathToFileURL(outfile));
setPathOpener(openPath);

const FILE = seededBytes(300_000);
const HEADER = 1000;
const server = await startServer();
const url = server.url('/repo/model.bin');
const never = new AbortController().signal;
const newSlab = () => ({ buffer: new ArrayBuffer(0) });
const open = async (source, options) => (await resolveOrigin(source, options)).entry;
const same = (actual, expected) => assert.ok(Buffer.from(actual).equals(expected), 'the bytes differ');
const nth = (faults) => (request) => faults[request.index];

beforeEach(() => {
  server.reset();
  server.files = { '/repo/model.bin': FILE };
});
after(() => Promise.all([server.close(), rm(folder, { recursive: true })]));

async function readRange(source, start, end, { window = 40_000, signal = never } = {}) {
  const cursor = source.open(start, end, signal);
  const slab = newSlab();
  const parts = [];
  try {
    do parts.push(Buffer.from(await cursor.read(slab, window)));
    while (parts.at(-1).length === window);
  } finally {
    cursor.close();
  }
  return Buffer.concat(parts);
}

/** Reads a header as the loader does: a first guess, then a longer one from the start. */
async function readHeader(source) {
  for (const [end, atLeast] of [
    [4096, 8],
    [16_384, 6000],
  ]) {
    const cursor = source.open(0, end, never);
    const bytes = await cursor.read(newSlab(), end, atLeast).finally(cursor.close);
    assert.ok(bytes.length >= atLeast && bytes.length <= end);
    same(bytes, FILE.subarray(0, bytes.length));
  }
  source.accept(HEADER);
  return source;
}

async function checkLoad(source) {
  await readHeader(source);
  same(await readRange(source, HEADER, 100_000), FILE.subarray(HEADER, 100_000));
  same(await readRange(source, 150_001, FILE.length), FILE.subarray(150_001));
}

async function checkRandomAccess(source) {
  await checkLoad(source);
  same(await readRange(source, 20_000, 20_003), FILE.subarray(20_000, 20_003));
  same(await readRange(source, 250_000, Infinity), FILE.subarray(250_000));
  assert.equal((await readRange(source, FILE.length, FILE.length + 9)).length, 0);
  assert.equal(source.size, FILE.length);
  source.close();
}

describe('servers', () => {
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
});

describe('faults', () => {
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

  test('waits as Retry-After says, up to a minute', async (t) => {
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
});

describe('siblings', () => {
  test('get the query string, headers and custom fetch, from a URL or a Response', async () => {
    const names = ['shard.bin', 'sub/a b.bin', '%2e%2e/x', 'what?.bin', 'no#1.bin', './c:d'];
    for (const start of [`${url}?sig=1#top`, await fetch(`${url}?sig=1`)]) {
      const custom = (target, init) => fetch(target, { ...init, headers: { ...init.headers, via: 'mine' } });
      const origin = await resolveOrigin(start, { headers: { authorization: 'Bearer t' }, fetch: custom });
      for (const name of names) {
        server.files[join('/repo', name)] = name;
        assert.equal(`${await readRange(await origin.sibling(name), 0, 99)}`, name);
        const { query, headers } = server.log.at(-1);
        assert.deepEqual([query, headers.authorization, headers.via], ['?sig=1', 'Bearer t', 'mine']);
      }
      origin.entry.close();
    }
  });

  test('cannot leave the folder', async () => {
    const paths = [
      '',
      '.',
      '..',
      '../x',
      'a/../../x',
      '/x',
      '//x',
      '\\x',
      'a\\..\\x',
      'C:x',
      '.\t./x',
      '\ud800',
    ];
    for (const start of [url, folder, [new File([], 'a'), new File([], 'x')], FILE]) {
      const origin = await resolveOrigin(start);
      for (const path of [...paths, server.url('/x?secret')]) {
        await assert.rejects(
          origin.sibling(path),
          ({ code, message }) => code === 'MALFORMED' && !/secret/.test(message),
        );
      }
    }
    assert.equal(server.log.length, 0);
  });

  test('of a Hugging Face page come from its resolve URL', async () => {
    const asked = [];
    const fetch = async (target) => asked.push(target) && new Response('x');
    for (const path of ['o/r/blob/main/blob/m.gguf', 'datasets/o/r/blob/v1/m', 'o/blob/resolve/main/m']) {
      const origin = await resolveOrigin(`https://huggingface.co/${path}`, { fetch });
      await readRange(await origin.sibling('n'), 0, 1);
    }
    assert.deepEqual(
      asked.map((target) => new URL(target).pathname),
      ['/o/r/resolve/main/blob/n', '/datasets/o/r/resolve/v1/n', '/o/blob/resolve/main/n'],
    );
  });

  test('are found by name among files', async () => {
    const origin = await resolveOrigin([new File(['1'], 'a.bin'), new File(['2'], 'b.bin')]);
    assert.deepEqual([origin.listing, origin.entry], [['a.bin', 'b.bin'], undefined]);
    assert.equal(`${await readRange(await origin.sibling('shards/b.bin'), 0, 9)}`, '2');
    await assert.rejects(origin.sibling('c.bin'), { code: 'NOT_FOUND', file: 'c.bin' });
  });
});

describe('bare streams', () => {
  function chunked(size, extra) {
    let at = 0;
    const pull = (controller) => {
      if (at >= FILE.length) return controller.close();
      controller.enqueue(new Uint8Array(FILE.subarray(at, at + size)));
      at += size;
    };
    return new ReadableStream({ pull, ...extra });
  }

  test('give the same bytes for any chunking, and cannot go back', async () => {
    const streams = [333, 65_536, FILE.length].flatMap((size) => [
      chunked(size),
      chunked(size, { type: 'bytes' }),
    ]);
    for (const stream of [...streams, await fetch(url), new Response(FILE)]) {
      const source = await open(stream);
      await checkLoad(source);
      for (const start of [HEADER, 200_000]) {
        await assert.rejects(readRange(source, start, start + 1), {
          code: 'INVALID_ARGUMENT',
          message: /go back/,
        });
      }
    }
  });

  test('end with a short read', async () => {
    const source = await open(chunked(999, { type: 'bytes' }));
    same(await readRange(source, 0, Infinity), FILE);
    assert.equal(source.size, FILE.length);
  });

  test('are cancelled by close and by abort', async () => {
    server.reset({ stallAfter: 50_000 });
    (await open(await fetch(url))).close();
    (await readHeader(await open(await fetch(url)))).close();
    const abort = new AbortController();
    const reading = readRange(await readHeader(await open(await fetch(url))), 49_000, 99_000, abort);
    abort.abort('stop');
    await assert.rejects(reading, (error) => error === 'stop');
    await server.idle();
  });

  test('report a failure', async () => {
    await assert.rejects(open(await fetch(server.url('/none'))), { code: 'NOT_FOUND', status: 404 });
    const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('gone')) });
    await assert.rejects(readRange(await open(broken), 0, 9), { code: 'NETWORK' });
    const text = new ReadableStream({ pull: (controller) => controller.enqueue('text') });
    await assert.rejects(readRange(await open(text), 0, 9), { code: 'INVALID_ARGUMENT' });
  });
});

describe('local sources', () => {
  async function saved(name, bytes = FILE) {
    await writeFile(join(folder, name), bytes);
    return join(folder, name);
  }

  test('all give the same bytes', async () => {
    const path = await saved('plain #1.bin');
    const padded = new Uint8Array([0, ...FILE, 0]);
    for (const source of [
      path,
      pathToFileURL(path),
      pathToFileURL(path).href,
      new Blob([FILE]),
      [new File([FILE], 'a')],
      new Uint8Array(FILE).buffer,
      new DataView(padded.buffer, 1, FILE.length),
      `data:;base64,${FILE.toString('base64')}`,
    ]) {
      await checkRandomAccess(await open(source));
    }
  });

  test('bytes in hand are not copied', async () => {
    assert.equal((await (await open(FILE)).open(5, 9, never).read(newSlab(), 4)).buffer, FILE.buffer);
  });

  test('anything else is refused', async () => {
    for (const source of [undefined, null, '', 7, {}, [], ['a'], 'ftp://127.0.0.1/a', 'http://']) {
      await assert.rejects(resolveOrigin(source), { code: 'INVALID_ARGUMENT' });
    }
    await assert.rejects(resolveOrigin(url, { retries: NaN }), { code: 'INVALID_ARGUMENT' });
    await assert.rejects(resolveOrigin(join(folder, 'none')), { code: 'NOT_FOUND', file: 'none' });
  });

  test('a snapshot folder of links works', async () => {
    const snapshot = join(folder, 'snapshot');
    await mkdir(join(snapshot, 'sub'), { recursive: true });
    await symlink(await saved('blob1'), join(snapshot, 'model.bin'));
    await symlink(await saved('blob2', '{}'), join(snapshot, 'config.json'));
    assert.deepEqual((await resolveOrigin(snapshot)).listing, ['config.json', 'model.bin']);
    const origin = await resolveOrigin(join(snapshot, 'model.bin'));
    assert.equal(`${await readRange(await origin.sibling('config.json'), 0, 9)}`, '{}');
    await assert.rejects(origin.sibling('blob2'), { code: 'NOT_FOUND' });
  });

  test('hundreds of open files hold few descriptors, and none afterwards', async () => {
    const path = await saved('many.bin');
    const count = () => readdirSync('/dev/fd').length;
    const before = count();
    let peak = 0;
    const read = async () => {
      await (await open(path)).open(0, 99, never).read(newSlab(), 9);
      peak = Math.max(peak, count());
    };
    await Promise.all(Array.from({ length: 300 }, read));
    assert.ok(peak < before + 20 && count() <= before);
  });

  test('a file that is rewritten, cut, replaced or deleted is noticed', async () => {
    for (const change of [
      (path) => writeFile(path, seededBytes(FILE.length, 2)).then(() => utimes(path, 1, 1)),
      (path) => writeFile(path, 'short'),
      async (path) => rename(await saved('other.bin'), path),
      (path) => rm(path),
    ]) {
      const path = await saved('changing.bin');
      const source = await readHeader(await open(path));
      await change(path);
      await assert.rejects(readRange(source, HEADER, 9000), { code: 'SOURCE_CHANGED' });
    }
  });
});
