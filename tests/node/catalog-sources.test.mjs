import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  contents,
  dropped,
  fixtureFiles,
  listModel,
  refuses,
  seededSizes,
  serve,
  served,
  streamOf,
} from '../support/catalog.mjs';
import { modelFixture } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';
import { ggufFile, safetensorsFile } from '../support/writers.mjs';

const INDEX = 'model.safetensors.index.json';
const MiB = 2 ** 20;
const one = (name) => [{ name, dtype: 'F32', shape: [2] }];

test('what is not a model is told apart, each with its remedy', async () => {
  const cases = [
    ['\uFEFF\n<!doctype html><title>App</title>', /HTML.*raw file/],
    ['version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n', /Git LFS pointer.*git lfs pull/],
    ['{"error":"Invalid \\u001b token"}', /server's error: "Invalid \? token"/],
    ['{"model_type":"llama"}', /neither a safetensors index nor/],
    ['PK\x03\x04\0\0\0\0archive/data.pkl', /PyTorch/],
    ['tjgg\x03\0\0\0\0\0\0\0', /older than GGUF/],
    [gzipSync(ggufFile().bytes()), /gzip/],
    ['Entry not found', /not GGUF/],
    [ggufFile().bytes().fill(0x58, 3, 4), /not GGUF/],
  ];
  for (const [content, message] of cases)
    await refuses(dropped({ 'm.gguf': content }), 'NOT_A_MODEL', message, { file: 'm.gguf' });
});

test('any chunking of a stream gives the same model', async () => {
  for (const name of ['gguf-mixed', 'gguf-big-endian', 'safetensors-plain', 'ct-w4a16', 'manifest']) {
    const bytes = fixtureFiles(name)[modelFixture(name).open];
    const expected = contents(await listModel(bytes));
    for (const [seed, limit] of [1, 3, 17, 200, 5000].entries()) {
      assert.deepEqual(contents(await listModel(streamOf(bytes, seededSizes(seed, limit)))), expected, name);
    }
  }
});

test('a file cut at any byte is TRUNCATED', async () => {
  const metadata = [
    ['tokens', 'array', ['string', ['a', 'bc']]],
    ['scores', 'array', ['f32', [1, 2]]],
  ];
  for (const file of [
    ggufFile({ metadata, tensors: one('a') }),
    ggufFile({ metadata, version: 1 }),
    safetensorsFile({ tensors: one('a') }),
  ]) {
    for (let size = 0; size < file.size; size++) await refuses(file.read(0, size), 'TRUNCATED', /cut short/);
    // A stream's size is not known beforehand, so only a cut in its header shows when it is opened.
    for (let size = 0; size < file.headerSize - 32; size++)
      await refuses(
        streamOf(file.read(0, size), () => 7),
        'TRUNCATED',
        /cut short/,
      );
  }
});

test('the model is chosen from among other files, and two models are an error', async () => {
  const gguf = (name) => ggufFile({ tensors: one(name) });
  const safetensors = (name) => safetensorsFile({ tensors: one(name) });
  const clutter = { 'README.md': '#', 'config.json': {}, '._a.gguf': 'x', 'manifest.json': { name: 'app' } };
  const chosen = async (files) => [...(await listModel(dropped(files))).tensors.keys()];
  assert.deepEqual(await chosen({ ...clutter, 'mmproj-a.gguf': gguf('vision'), 'a.GGUF': gguf('text') }), [
    'text',
  ]);
  assert.deepEqual(
    await chosen({
      ...clutter,
      'adapter.safetensors': safetensors('b'),
      'model.safetensors': safetensors('a'),
    }),
    ['a'],
  );
  assert.deepEqual(await chosen({ 'config.json': {}, 'sha256-0f': gguf('a') }), ['a']);
  await refuses(
    dropped({ 'a.gguf': gguf('a'), 'b.gguf': gguf('b') }),
    'INVALID_ARGUMENT',
    /"a\.gguf" and "b\.gguf"/,
  );
  await refuses(dropped({ 'a.txt': 'a', 'b.txt': 'b' }), 'NOT_A_MODEL', /no \.gguf/);
});

test('a remote header takes at most three requests, and little of the data', async (t) => {
  const tensors = [{ name: 'huge', dtype: 'F32', shape: [60_000, 65_536] }, ...one('far')];
  const server = await serve(t, {});
  for (const [length, ggufRequests, safetensorsRequests] of [
    [100, 1, 1],
    [3 * MiB, 2, 2],
    [17 * MiB, 3, 2],
  ]) {
    const tokens = Array(Math.ceil(length / 1008)).fill('x'.repeat(1000));
    const files = [
      [ggufFile({ metadata: [['tokens', 'array', ['string', tokens]]], tensors }), ggufRequests],
      [safetensorsFile({ metadata: { text: 'x'.repeat(length) }, tensors }), safetensorsRequests],
    ];
    for (const [file, requests] of files) {
      server.files['/m'] = file;
      server.reset();
      const model = await listModel(server.url('/m'));
      assert.equal(model.tensors.get('far').offset, file.offsets.get('far'));
      await server.idle();
      assert.equal(server.log.length, requests);
      // An open-ended request also fills the socket's buffers before it is cancelled.
      assert.ok(server.bytesSent < file.headerSize + (requests === 3 ? 32 : requests === 2 ? 6 : 1) * MiB);
    }
  }
});

test('servers that ignore Range, compress or answer every path with a page give the same models', async (t) => {
  const server = await serve(t, {});
  const page = ({ path }) => (server.files[path] ? undefined : { html: '<!doctype html><p>The app</p>' });
  for (const name of ['gguf-split', 'ct-w4a16', 'fp8-block', 'manifest']) {
    const { path, open } = modelFixture(name);
    const expected = contents(await listModel(path));
    server.files = served(fixtureFiles(name));
    for (const behaviour of [{}, { ranges: 'ignore' }, { gzip: 'whole' }, { maxRange: 300 }, page]) {
      server.reset(behaviour);
      assert.deepEqual(contents(await listModel(server.url(`/${open}`))), expected, name);
    }
  }
});

test('config.json is fetched only when needed, and one that is not there becomes a problem', async (t) => {
  const server = await serve(t, {});
  const fetched = async (name, options) => {
    server.files = served(fixtureFiles(name));
    server.reset();
    await listModel(server.url('/model.safetensors'), options);
    return [...new Set(server.log.map(({ path }) => path))];
  };
  for (const name of ['safetensors-plain', 'ollama'])
    assert.deepEqual(await fetched(name), ['/model.safetensors']);
  assert.deepEqual(await fetched('gptq', { config: {} }), ['/model.safetensors']);
  for (const name of ['gpt-oss', 'modelopt-nvfp4', 'mlx-affine'])
    assert.deepEqual(await fetched(name), ['/model.safetensors', '/config.json']);

  for (const reply of [{ status: 404 }, { status: 403 }, { html: '<html></html>' }]) {
    server.reset(({ path }) => (path === '/config.json' ? reply : undefined));
    const { tensors } = await listModel(server.url('/model.safetensors'));
    assert.match(tensors.get('model.layers.0.mlp.up_proj.weight').problem.message, /config\.json/);
  }
  server.reset();
  server.files['/config.json'] = '{"quantization": }';
  await refuses(server.url('/model.safetensors'), 'MALFORMED', /JSON is broken/, { file: 'config.json' });
});

function manyShards(count) {
  const names = Array.from({ length: count }, (_, i) => `s${i}`);
  const shards = names.map((name) => [name, safetensorsFile({ tensors: one(name) })]);
  return {
    [INDEX]: { weight_map: Object.fromEntries(names.map((name) => [name, name])) },
    ...Object.fromEntries(shards),
  };
}

test('shards are asked for together, but not all at once, and an abort ends every request', async (t) => {
  const server = await serve(t, manyShards(40), ({ index }) => ({ hang: index > 0 }));
  const abort = new AbortController();
  const opening = listModel(server.url(`/${INDEX}`), { signal: abort.signal });
  await until(() => server.openRequests >= 8, 'requests for the shards');
  abort.abort(new RangeError('stopped'));
  await assert.rejects(opening, RangeError);
  await server.idle();
  assert.equal(server.log.length, 1 + 8);

  server.reset();
  const { tensors } = await listModel(server.url(`/${INDEX}?key=1`), {
    headers: { authorization: 'Bearer t' },
  });
  assert.equal(tensors.size, 40);
  assert.deepEqual(
    server.log.map(({ query, headers }) => query + headers.authorization),
    Array(41).fill('?key=1Bearer t'),
  );
});

test('one missing shard ends the requests for the others', async (t) => {
  const server = await serve(t, manyShards(5), ({ path }) =>
    path === '/s3' ? { status: 404 } : { hang: path !== `/${INDEX}` },
  );
  await refuses(server.url(`/${INDEX}`), 'NOT_FOUND', /s3/, { file: 's3' });
  await server.idle();
});

test('a name inside a file cannot leave the model’s folder', async (t) => {
  const root = mkdtempSync(join(tmpdir(), 'tensorferry-'));
  t.after(() => rmSync(root, { recursive: true }));
  const outside = safetensorsFile({ tensors: one('a') });
  mkdirSync(join(root, 'model'));
  writeFileSync(join(root, 'outside'), outside.bytes());
  const server = await serve(t, { outside });
  const other = await serve(t, { outside });

  for (const name of [
    '../outside',
    'x/../../outside',
    '..\\outside',
    join(root, 'outside'),
    other.url('/outside'),
    other.url('/outside').slice(5),
  ]) {
    for (const json of [
      { weight_map: { a: name } },
      { shards: [{ filename: 'a', size: 1 }], tensorsFile: name },
    ]) {
      writeFileSync(join(root, 'model', INDEX), JSON.stringify(json));
      server.files[`/model/${INDEX}`] = JSON.stringify(json);
      for (const source of [join(root, 'model'), server.url(`/model/${INDEX}`)])
        await refuses(source, 'MALFORMED', /outside its own folder/);
    }
  }
  assert.deepEqual([...new Set(server.log.map(({ path }) => path)), ...other.log], [`/model/${INDEX}`]);
});
