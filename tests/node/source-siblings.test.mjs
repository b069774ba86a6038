import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { FILE, folder, isAbsent, readRange, resolveOrigin, server, url } from '../support/sources.mjs';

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

test('stay in a folder that the URL writes with %2F', async () => {
  const asked = [];
  const fetch = async (target) => asked.push(target) && new Response('x');
  const origin = await resolveOrigin('https://store.test/b/o/dir%2Fmodel.gguf?alt=media', { fetch });
  await readRange(await origin.sibling('sub/a b.bin'), 0, 1);
  assert.equal(origin.entry.name, 'model.gguf');
  assert.deepEqual(asked, ['https://store.test/b/o/dir%2Fsub%2Fa%20b.bin?alt=media']);
});

test('that are absent are told from those that are refused or out of reach', async () => {
  for (const [query, behaviour, code, absent] of [
    ['', { status: 404 }, 'NOT_FOUND', true],
    ['', { status: 410 }, 'HTTP', true],
    ['', { status: 403 }, 'HTTP', false],
    ['', { status: 503 }, 'NETWORK', false],
    ['?X-Amz-Signature=1', { status: 403 }, 'NOT_FOUND', false],
    ['?sv=1&sig=2', { status: 403 }, 'NOT_FOUND', false],
  ]) {
    server.reset(({ path }) => path.endsWith('.json') && behaviour);
    const origin = await resolveOrigin(url + query, { retries: 0 });
    await readRange(origin.entry, 0, 9);
    const error = await readRange(await origin.sibling('config.json'), 0, 9).catch((failure) => failure);
    assert.deepEqual([error.code, error.status, isAbsent(error)], [code, behaviour.status, absent]);
  }
});
