import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { openModel } from 'tensorferry';
import { modelFixture } from '../support/fixtures.mjs';
import { MIB, servedBytes } from '../support/served-models.mjs';
import { seededBytes, startServer, until } from '../support/server.mjs';

const weights = servedBytes([[100]]);
const vocabulary = seededBytes(5 * MIB + 3);
const server = await startServer({
  files: {
    ...weights.files,
    '/bytes/sub/a b#.bin': vocabulary,
    '/bytes/tokenizer.json': '{"version": "1.0"}',
  },
});
const open = (options) => openModel(server.url(`${weights.path}?v=1`), { retries: 0, ...options });
after(() => server.close());

for (const behaviour of [{}, { ranges: 'ignore' }, { gzip: 'whole' }]) {
  test(`reads a file with the model's headers and query, from a server with ${JSON.stringify(behaviour)}`, async () => {
    server.reset(behaviour);
    const model = await open({ headers: { 'x-key': 'k' } });
    const bytes = await model.readFile('sub/a b#.bin');
    assert.ok(vocabulary.equals(bytes) && bytes.buffer.byteLength === bytes.length);
    assert.equal(new TextDecoder().decode(await model.readFile('./tokenizer.json')), '{"version": "1.0"}');
    assert.ok(server.log.every(({ headers, query }) => headers['x-key'] === 'k' && query === '?v=1'));
    model.close();
  });
}

test('reads beside a path, in a folder and among files', async () => {
  const { folder, open: name } = modelFixture('mlx-affine');
  const config = readFileSync(join(folder, 'config.json'));
  const files = [name, 'config.json'].map((file) => new File([readFileSync(join(folder, file))], file));
  for (const source of [join(folder, name), folder, files]) {
    const model = await openModel(source);
    assert.ok(config.equals(await model.readFile('config.json')));
    await assert.rejects(model.readFile('merges.txt'), { code: 'NOT_FOUND', file: 'merges.txt' });
    model.close();
  }
  await assert.rejects((await openModel(weights.bytes)).readFile('config.json'), { code: 'NOT_FOUND' });
});

test("refuses a name that leaves the model's folder, before any request", async () => {
  server.reset();
  const model = await open();
  server.reset();
  for (const name of [
    '../x',
    'a/../../x',
    '/x',
    server.url('/x'),
    'a\\b',
    'C:x',
    '',
    '.',
    'a\0',
    7,
    undefined,
  ]) {
    await assert.rejects(model.readFile(name), { code: 'INVALID_ARGUMENT' }, name);
  }
  assert.deepEqual(server.log, []);
  model.close();
});

test("does not give an app's page for a missing file, nor try to hold a huge one", async () => {
  server.reset(({ path }) => /\.(txt|html)$/.test(path) && { html: '<!DOCTYPE html><title>App</title>' });
  server.files['/bytes/huge.bin'] = { size: 2 ** 32, read: (start, end) => new Uint8Array(end - start) };
  const model = await open();
  await assert.rejects(model.readFile('merges.txt'), { code: 'NOT_FOUND', message: /web page/ });
  assert.equal((await model.readFile('card.html')).length, 33);
  await assert.rejects(model.readFile('huge.bin'), { code: 'LIMIT_EXCEEDED' });
  await server.idle();
  model.close();
});

test('ends on an abort and on close, and leaves no request', async () => {
  server.reset();
  const model = await open();
  const abort = new AbortController();
  for (const [end, expected] of [
    [() => abort.abort(new Error('enough')), /enough/],
    [() => model.close(), /closed/],
  ]) {
    server.reset({ stallAfter: 100 });
    const reading = model.readFile('sub/a b#.bin', abort.signal.aborted ? {} : { signal: abort.signal });
    await until(() => server.log.length);
    end();
    await assert.rejects(reading, expected);
    await server.idle();
  }
});
