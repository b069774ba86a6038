import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';
import { openModel } from 'tensorferry';
import { commitOf, repositoryFiles, startHub } from '../support/hub.mjs';
import { load } from '../support/loads.mjs';
import { assertLoaded, servedBytes, servedFixture } from '../support/served-models.mjs';

const hub = await startHub();
const sharded = servedFixture('fp8-block');
const [one, two, three] = [1, 2, 3].map((seed) => servedBytes([[100], [3000]], { seed }));
const tryOpen = (source, model, options) => load(source, { output: model.output, retries: 0, ...options });
const opens = async (source, model, options) => assertLoaded(await tryOpen(source, model, options), model);
const bearer = (token) => ({ headers: { Authorization: `Bearer ${token}` } });
const text = (bytes) => new TextDecoder().decode(bytes);

beforeEach(() => {
  process.env.HF_ENDPOINT = hub.origin;
  delete process.env.HF_TOKEN;
  hub.reset();
  hub.repositories = {
    'org/sharded': { files: { ...repositoryFiles(sharded), 'README.md': '# Hello' } },
    'org/single': {
      files: repositoryFiles(one),
      revisions: {
        v2: repositoryFiles(two),
        'refs/pr/7': repositoryFiles(three),
        'a/b': repositoryFiles(two, 'x/'),
      },
    },
    'org/quants': {
      files: {
        ...repositoryFiles(one, 'Q4_K/'),
        ...repositoryFiles(two, 'Q4_K_M/'),
        'Q8_0/a b#%.safetensors': three.bytes,
        'Q4_K_M/params': 'inner',
        params: 'outer',
        'tokenizer.json': '{"version":"1.0"}',
      },
    },
    single: { movedTo: 'org/single' },
    'datasets/org/single': { files: repositoryFiles(three) },
    'org/gated': { files: repositoryFiles(one), gated: true },
    'org/private': { files: repositoryFiles(one), private: true },
  };
});
after(() => hub.close());

const spellings = {
  'hf://org/single': one,
  'hf://org/single/': one,
  'hf://models/org/single@v2': two,
  'hf://org/single@refs/pr/7': three,
  'hf://org/single@refs%2Fpr%2F7/model.safetensors': three,
  'hf://org/single@a%2Fb/x': two,
  'hf://single': one,
  'hf://single@v2/model.safetensors': two,
  'hf://datasets/org/single': three,
  'hf://org/quants/Q4_K': one,
  'hf://org/quants/Q8_0/a b#%.safetensors': three,
  'https://huggingface.co/org/single': one,
  'https://www.huggingface.co/org/single/?library=transformers#usage': one,
  'http://hf.co/org/single/tree/v2': two,
  'https://huggingface.co/single': one,
  'https://huggingface.co/single/tree/v2': two,
  'https://huggingface.co/org/single/tree/refs%2Fpr%2F7/': three,
  'https://huggingface.co/datasets/org/single/tree/main': three,
  'https://huggingface.co/org/quants/tree/main/Q4_K': one,
  'https://huggingface.co/org/quants/tree/main/Q4_K_M': two,
  'https://huggingface.co/org/quants?show_file_info=Q8_0%2Fa+b%23%25.safetensors': three,
};
for (const [source, model] of Object.entries(spellings)) test(`opens ${source}`, () => opens(source, model));

test('takes a URL object, and the page of a commit', async () => {
  await opens(new URL('hf://org/single@v2'), two);
  await opens(`https://huggingface.co/org/single/commit/${commitOf(repositoryFiles(two))}`, two);
});

test("reads a file's page as the file, however the host is spelt and with or without an owner", async () => {
  const asked = [];
  const fetch = async (url) => asked.push(url) && new Response(one.bytes);
  for (const page of ['www.huggingface.co/o/r', 'hf.co/gpt2']) {
    await opens(`https://${page}/blob/main/model.safetensors`, one, { fetch });
  }
  assert.deepEqual(
    [...new Set(asked.filter((url) => url.endsWith('.safetensors')))],
    ['o/r', 'gpt2'].map((name) => `https://huggingface.co/${name}/resolve/main/model.safetensors`),
  );
});

test('takes every file from one commit, though the branch moves meanwhile', async () => {
  const repository = hub.repositories['org/sharded'];
  const commit = commitOf(repository.files);
  hub.reset(({ path }) => {
    if (path.includes('/tree/')) repository.files = { ...repositoryFiles(one), 'README.md': '# Changed' };
  });
  await opens('hf://org/sharded', sharded);
  const resolved = hub.log.filter(({ path }) => path.includes('/resolve/'));
  assert.deepEqual(new Set(resolved.map(({ path }) => path.split('/')[4])), new Set([commit]));
  assert.equal(new Set(resolved.map(({ path }) => path)).size, 4);

  const model = await openModel('hf://org/sharded');
  repository.files = { ...repository.files, 'README.md': '# Changed again' };
  assert.equal(text(await model.readFile('README.md')), '# Changed');
  model.close();
});

test('follows the pages of a listing, but not to another host', async () => {
  hub.pageSize = 2;
  await opens('hf://org/sharded', sharded);
  assert.equal(hub.log.filter(({ path }) => path.includes('/tree/')).length, 3);

  const link = `<${hub.cdn.url('/elsewhere?recursive=true&cursor=0')}>; rel="next"`;
  hub.reset(
    ({ path, query }) =>
      path.includes('/tree/') && !query.includes('cursor') && { status: 200, body: '[]', headers: { link } },
  );
  await opens('hf://org/single', one);
  assert.ok(hub.cdn.log.every(({ path }) => path !== '/elsewhere'));
});

test('gives up on a listing that never ends', async () => {
  const body = JSON.stringify(Array(50_000).fill({ type: 'file', path: 'a' }));
  hub.reset(
    ({ path }) =>
      path.includes('/tree/') && { status: 200, body, headers: { link: '<?cursor=1>; rel="next"' } },
  );
  await assert.rejects(openModel('hf://org/single'), { code: 'LIMIT_EXCEEDED' });
});

const refusals = [
  [
    'hf://org/singel',
    {},
    { code: 'NOT_FOUND', reason: 'repository', status: 401, message: /org\/singel.*spelling/ },
  ],
  ['hf://org/singel', bearer(hub.token), { code: 'NOT_FOUND', reason: 'repository', status: 404 }],
  ['hf://org/private', {}, { reason: 'repository', message: /private.*HF_TOKEN/ }],
  ['hf://org/single@v3', {}, { code: 'NOT_FOUND', reason: 'revision', message: /"v3"/ }],
  ['hf://org/gated', {}, { code: 'HTTP', reason: 'gated', status: 401, message: /terms.*HF_TOKEN/ }],
  ['hf://org/gated', bearer(hub.strangerToken), { code: 'HTTP', reason: 'gated', status: 403 }],
  [
    'hf://org/single',
    bearer('hf_expired'),
    { code: 'HTTP', reason: 'token', message: /^(?!.*hf_expired).*expired/ },
  ],
  ['hf://org/quants/Q4', {}, { code: 'NOT_FOUND', message: /no file or folder "Q4"/ }],
  ['hf://org/quants/Q5/model.gguf', {}, { code: 'NOT_FOUND', message: /no file or folder "Q5\/model.gguf"/ }],
];
for (const [source, options, expected] of refusals) {
  test(`says why ${source} is refused with ${JSON.stringify(options)}`, () =>
    assert.rejects(openModel(source, options), expected));
}

test("says the same for one file's URL, under the code that its status has anywhere", async () => {
  for (const [name, reason] of [
    ['gated', 'gated'],
    ['singel', 'repository'],
  ]) {
    const url = `${hub.origin}/org/${name}/resolve/main/model.safetensors`;
    await assert.rejects(openModel(url), {
      code: 'HTTP',
      status: 401,
      reason,
      message: RegExp(`org/${name}`),
    });
  }
});

test('refuses a bad name or endpoint before any request', async () => {
  for (const source of [
    'hf://',
    'hf://org/a b',
    'hf://org/single@',
    'hf://org/single@..',
    'hf://org/..',
    'hf://org/single/a/%2e%2e/b',
  ]) {
    await assert.rejects(openModel(source), { code: 'INVALID_ARGUMENT' }, source);
  }
  await assert.rejects(openModel('hf://org/single', { hubUrl: 'mirror' }), { code: 'INVALID_ARGUMENT' });
  process.env.HF_TOKEN = 'hf_two\nlines';
  await assert.rejects(openModel('hf://org/single'), { code: 'INVALID_ARGUMENT', message: /^(?!.*hf_two)/s });
  assert.deepEqual(hub.log, []);
});

test('names the repository when the Hub is down', async () => {
  for (const outage of [{ reset: true }, { status: 503 }]) {
    hub.reset(() => outage);
    const expected = { code: 'NETWORK', message: /Hugging Face.*org\/single/ };
    await assert.rejects(openModel('hf://org/single', { retries: 1 }), expected);
  }
});

test('says so when the endpoint is not a Hub', async () => {
  for (const body of ['<!doctype html>', '{}', 'null', '{"sha":"../x"}']) {
    hub.reset(() => ({ status: 200, body }));
    await assert.rejects(openModel('hf://org/single'), { code: 'NETWORK', message: /does not answer as/ });
  }
});

test('sends HF_TOKEN to the Hub, and nowhere else', async () => {
  process.env.HF_TOKEN = hub.token;
  await opens('hf://org/private', one);
  await opens('hf://org/gated', one);
  await opens(`${hub.origin}/org/gated/resolve/main/model.safetensors`, one);
  await opens(hub.cdn.url(hub.cdn.log[0].path), one);
  assert.ok(hub.cdn.log.every(({ headers }) => !headers.authorization));

  await assert.rejects(openModel('hf://org/gated', bearer(hub.strangerToken)), { status: 403 });
  hub.reset();
  process.env.HF_ENDPOINT = hub.cdn.origin;
  await opens('hf://org/single', one, { hubUrl: `${hub.origin}/` });
  assert.ok(hub.log.every(({ headers }) => !headers.authorization));
});

test("uses a revision's own list of files where a mirror has no trees", async () => {
  hub.reset(({ path }) => path.includes('/tree/') && { status: 403 });
  assert.deepEqual((await opens('hf://org/sharded', sharded)).warnings, []);
  await opens('hf://org/quants/Q4_K', one);
  await opens('hf://org/quants/Q4_K_M/model.safetensors', two);
});

test('opens a named or usual file, with a warning, where a mirror has no API', async () => {
  hub.reset(({ path }) => path.startsWith('/api/') && { status: 404 });
  assert.match((await opens('hf://org/sharded', sharded)).warnings.join(), /not pinned/);
  await opens('hf://org/single@v2', two);
  await opens('hf://org/quants/Q8_0/a b#%.safetensors', three);
  assert.deepEqual((await opens(`hf://org/single@${commitOf(repositoryFiles(one))}`, one)).warnings, []);
  await assert.rejects(openModel('hf://org/quants'), { code: 'NOT_FOUND', message: /name the model's file/ });
  await assert.rejects(openModel('hf://org/gated'), { reason: 'gated' });
});

test('picks a model by `variant`, and otherwise lists the choices', async () => {
  await opens('hf://org/quants', one, { variant: 'Q4_K' });
  await opens('https://huggingface.co/org/quants', two, { variant: 'Q4_K_M' });
  const { code, choices } = await openModel('hf://org/quants').catch((error) => error);
  assert.deepEqual(
    [code, choices.map(({ size }) => size)],
    ['INVALID_ARGUMENT', Array(3).fill(one.bytes.length)],
  );
});

test("reads a file from beside the chosen model, or else from the repository's top", async () => {
  const model = await openModel('hf://org/quants', { variant: 'Q4_K_M' });
  assert.equal(text(await model.readFile('params')), 'inner');
  assert.equal(text(await model.readFile('tokenizer.json')), '{"version":"1.0"}');
  hub.reset();
  await assert.rejects(model.readFile('vocab.txt'), { code: 'NOT_FOUND', file: 'vocab.txt' });
  assert.deepEqual(hub.log, []);
  model.close();
});
