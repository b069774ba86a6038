import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { assertNear, floats } from '../support/analysis.mjs';
import {
  bin,
  finish,
  folder,
  large,
  manifest,
  ON_TERMINAL,
  run,
  runJson,
  serve,
  server,
  start,
} from '../support/cli.mjs';
import { fixturePath, modelFixture } from '../support/fixtures.mjs';
import { startHub } from '../support/hub.mjs';
import { startServer } from '../support/server.mjs';
import { ggufFile } from '../support/writers.mjs';

const mixed = modelFixture('gguf-mixed');

test('help, version and wrong usage', async () => {
  assert.match(readFileSync(bin, 'utf8'), /^#!\/usr\/bin\/env node\n/);
  assert.match((await run('--help')).output, /tensorferry verify <model>/);
  assert.equal((await run('--version')).output, `${manifest.version}\n`);
  for (const args of [
    [],
    ['constructor', 'a'],
    ['dump', 'a', 'b'],
    ['diff', 'a'],
    ['stats', 'a', '--header-b', 'a: b'],
    ['stats', 'a', '--nope'],
    ['inspect', 'a', '-H', 'secret'],
  ]) {
    const { code, output, errors } = await run(...args);
    assert.deepEqual([code, output], [2, '']);
    assert.match(errors, /^tensorferry: (?!.*secret).*--help\.\n$/);
  }
  const { code, error } = await runJson('inspect', 'absent.gguf');
  assert.deepEqual([code, error.code], [1, 'NOT_FOUND']);
});

test('inspect lists metadata and tensors, and sends headers', async () => {
  const metadata = [
    ['huge', 'u64', 2n ** 60n + 1n],
    ['ids', 'array', ['i32', [1, 2, 3, 4, 5, 6, 7]]],
  ];
  const url = serve(
    '/a.gguf',
    ggufFile({ metadata, tensors: [{ name: 'w', dtype: 'Q4_K', shape: [16, 256] }] }),
  );
  const { output } = await run('inspect', url, '-H', 'Authorization: Bearer a:b');
  assert.equal(server.log[0].headers.authorization, 'Bearer a:b');
  assert.match(output, /^gguf: 1 file, 1 tensor, 4,096 values$/m);
  assert.match(output, /^ids +\[1, 2, 3, 4, 5, 6, …\] \(7 items\)$/m);
  assert.match(output, /^w +Q4_K +\[16, 256\] +2\.3 KiB$/m);
  const json = await runJson('inspect', url);
  assert.deepEqual(json.metadata, { huge: '1152921504606846977', ids: [1, 2, 3, 4, 5, 6, 7] });
  assert.deepEqual(json.tensors[0].shape, [16, 256]);
});

test('text from a file cannot steer the terminal, where progress is drawn', async () => {
  const name = 'a\x1b]0;b\x07\x9b\u202e\n';
  const url = serve(
    '/b.gguf',
    ggufFile({ metadata: [[name, 'string', name]], tensors: [floats(name, NaN)] }),
  );
  for (const args of [['inspect'], ['inspect', '--json'], ['stats'], ['verify'], ['diff', url]]) {
    const { output, errors } = await finish(start([...args, url], ON_TERMINAL));
    assert.match(output, /a\\u001b\]0;b\\u0007\\u009b\\u202e\\(u000a|n)/);
    assert.doesNotMatch((output + errors).replaceAll('\r\x1b[K', ''), /[^\n\P{C}]/u);
    if (args[0] !== 'inspect') assert.match(errors, args[0] === 'diff' ? /% of 8 B/ : /% of 4 B/);
  }
  assert.equal((await runJson('inspect', url)).tensors[0].name, name);
});

test("stats gives NumPy's figures, for whole tensors or a slice", async () => {
  const name = 'blk.0.ffn_up_exps.weight';
  const { slices } = JSON.parse(readFileSync(fixturePath('inspect.json')))[name];
  const [whole] = (await runJson('stats', mixed.path, name)).tensors;
  assert.deepEqual([whole.valid, whole.max], [3 * 7 * 96, Math.max(...slices.map(({ max }) => max))]);
  const [last] = (await runJson('stats', mixed.path, name, '--slice', '2')).tensors;
  assert.deepEqual([last.min, last.pUpper], [slices[2].min, slices[2].percentile99]);
  const { output, errors } = await run('stats', mixed.path);
  assert.deepEqual([output.trim().split('\n').length, errors], [1 + Object.keys(mixed.tensors).length, '']);
});

test('a closed pipe ends the command quietly', async () => {
  for (const args of [
    ['dump', serve('/large.gguf', large), 't', '-'],
    ['inspect', mixed.path],
  ]) {
    const child = start(args);
    child.stdout.destroy();
    assert.deepEqual(await Promise.all([text(child.stderr), once(child, 'close')]), ['', [0, null]]);
  }
});

test('inspect counts the scales in every size', async () => {
  const path = fixturePath('models/mlx-affine/model.safetensors');
  const bytes = readFileSync(path);
  const dataBytes = bytes.length - 8 - Number(bytes.readBigUInt64LE());
  const { tensors } = await runJson('inspect', path);
  assert.equal(
    tensors.reduce((sum, { storedSize }) => sum + storedSize, 0),
    dataBytes,
  );
  const { output } = await run('inspect', path);
  const { name, size, storedSize } = tensors.find(({ scheme, storedSize }) => scheme && storedSize < 1024);
  assert.ok(storedSize > size);
  assert.match(output, new RegExp(`^${name} .* ${storedSize} B$`, 'm'));
});

test('whole numbers and doubles are printed as they are, and near percentiles are marked', async () => {
  const vector = (name, dtype, data) => ({ name, dtype, shape: [data.length], data });
  const tensors = [
    vector('ids', 'I32', Int32Array.of(50256, 123456789)),
    vector('doubles', 'F64', Float64Array.of(1e300, -0.1234567890123)),
    vector(
      'long',
      'F32',
      Float32Array.from({ length: 70_000 }, (_, index) => index / 7),
    ),
  ];
  const url = serve(
    '/n.gguf',
    ggufFile({
      metadata: [
        ['pi', 'f64', Math.PI],
        ['tenth', 'f32', 0.1],
      ],
      tensors,
    }),
  );
  const { output } = await run('stats', url);
  assert.match(output, /^ids +I32 +50256 +123456789 +61753523 +61703267 /m);
  assert.match(output, /^doubles +F64 +-0\.1234567890123 +1e\+300 +5e\+299 +5e\+299 /m);
  assert.match(output, /^long .* ~(100|99\.9\d) +~99\d\d /m);
  assert.match((await run('inspect', url)).output, /^pi +3\.141592653589793\ntenth +0\.1$/m);
});

test("diff gives NumPy's figures, for all tensors or the named ones", async () => {
  const numpy = JSON.parse(readFileSync(fixturePath('inspect.json')));
  const halves = modelFixture('gguf-mixed-f16').path;
  const { code, tensors } = await runJson('diff', mixed.path, halves);
  assert.deepEqual([code, tensors.length], [0, Object.keys(numpy).length]);
  for (const row of tensors) {
    for (const [measure, expected] of Object.entries(numpy[row.name].comparison))
      assertNear(row[measure], expected, 1e-12 * expected);
  }
  const named = await runJson('diff', mixed.path, halves, 'output.weight');
  assert.deepEqual(named.tensors, [tensors.find(({ name }) => name === 'output.weight')]);
  assert.equal((await runJson('diff', mixed.path, halves, 'absent')).error.code, 'NOT_FOUND');
});

test('diff prints the worst first, and what is missing or unlike', async () => {
  const model = (name, ...tensors) =>
    serve(`/${name}.gguf`, ggufFile({ metadata: [['name', 'string', name]], tensors }));
  const a = model(
    'a',
    floats('same', 1),
    floats('far', 3, 4),
    floats('nan', 1),
    floats('wide', 1),
    floats('old', 1),
  );
  const b = model(
    'b',
    floats('same', 1),
    floats('far', 3, 0),
    floats('nan', NaN),
    floats('wide', 1, 2),
    floats('new', 1),
  );
  const { code, output } = await run('diff', a, b);
  assert.equal(code, 0);
  assert.deepEqual(output.replace(/ +/g, ' ').split('\n'), [
    'Values differ in 2 of 3 tensors compared.',
    '',
    'Tensor Type A Type B Relative error Cosine RMSE Max error Std A',
    'nan F32 F32 - - - - 0 NaN or infinity differs in 1 place',
    'far F32 F32 0.8 0.6 2.8284 4 0.5',
    'same F32 F32 0 1 0 0 0',
    ...['', 'Not comparable Shape A Shape B', 'wide [1] [2]'],
    ...['', 'Only in A', 'old', '', 'Only in B', 'new'],
    ...['', 'Key Value A Value B', 'name "a" "b"', ''],
  ]);
});

test("diff sends one server's headers to no other", async (t) => {
  const file = ggufFile({ tensors: [floats('t', 1)] });
  const other = await startServer({ files: { '/b.gguf': file } });
  t.after(() => other.close());
  const tokensAt = ({ log }) => [...new Set(log.splice(0).map(({ headers }) => headers.authorization))];
  const [a, b] = [serve('/a.gguf', file), other.url('/b.gguf')];
  for (const [args, expected] of [
    [
      [a, b],
      [['A'], [undefined]],
    ],
    [
      [a, b, '--header-b', 'Authorization: B'],
      [['A'], ['B']],
    ],
    [
      [a, a],
      [['A'], []],
    ],
    [
      [mixed.path, b],
      [[], ['A']],
    ],
  ]) {
    assert.equal((await run('diff', ...args, '-H', 'Authorization: A')).code, 0);
    assert.deepEqual([tokensAt(server), tokensAt(other)], expected);
  }
});

test('a wait for the server is shown, on a terminal and in a log', async () => {
  const url = serve('/large.gguf', large);
  for (const [nodeArgs, seconds, notice] of [
    [ON_TERMINAL, 1, /Waiting for the server \(HTTP 503\); trying again in \d+ s: large\.gguf/],
    [[], 4, /^tensorferry: .*large\.gguf.*\n$/],
  ]) {
    server.reset(({ index }) =>
      index === 1 ? { status: 503, headers: { 'retry-after': `${seconds}` } } : {},
    );
    const { code, errors } = await finish(start(['stats', url], nodeArgs));
    assert.equal(code, 0);
    assert.match(errors, notice);
  }
});

test('--variant picks a model of a folder, and --partial opens what is there', async () => {
  mkdirSync(join(folder, 'variants'));
  for (const [name, value] of [
    ['F32', 1],
    ['Q8_0', 3],
  ])
    writeFileSync(
      join(folder, `variants/m-${name}.gguf`),
      ggufFile({ tensors: [floats('t', value)] }).bytes(),
    );
  const { error } = await runJson('inspect', 'variants');
  assert.deepEqual(
    error.choices.map(({ variant }) => variant),
    ['F32', 'Q8_0'],
  );
  assert.match(error.message, /--variant/);
  assert.equal((await runJson('stats', 'variants', '--variant', 'Q8_0')).tensors[0].max, 3);
  const { tensors } = await runJson(
    'diff',
    'variants',
    'variants',
    '--variant',
    'F32',
    '--variant-b',
    'Q8_0',
  );
  assert.deepEqual([tensors[0].max, tensors[0].maxError], [1, 2]);

  const shard = 'model-00002-of-00003.safetensors';
  cpSync(fixturePath(`models/safetensors-sharded/${shard}`), join(folder, shard));
  const refused = await runJson('inspect', shard);
  assert.deepEqual([refused.code, refused.error.missing.length], [1, 2]);
  assert.match(refused.error.message, /--partial/);
  assert.equal((await runJson('inspect', shard, '--partial')).files.length, 1);
});

test('a repository opens by name, with the token in HF_TOKEN', async (t) => {
  const model = (value) => ggufFile({ tensors: [floats('t', value)] });
  const hub = await startHub({
    'org/repo': { gated: true, files: { 'm-F16.gguf': model(1), 'm-Q8_0.gguf': model(3) } },
  });
  t.after(() => hub.close());
  const onHub = (HF_TOKEN, ...args) =>
    finish(start(args, [], { env: { ...process.env, HF_ENDPOINT: hub.origin, HF_TOKEN } }));

  const both = ['hf://org/repo', 'hf://org/repo', '--variant', 'F16', '--variant-b', 'Q8_0'];
  assert.match((await onHub(hub.token, 'diff', ...both)).output, /^t +F32 +F32 +2 /m);
  assert.match((await onHub(hub.token, 'inspect', 'hf://org/repo')).errors, /--variant: "F16" and "Q8_0"/);
  const refused = await onHub('', 'inspect', 'hf://org/repo', '--variant', 'F16');
  assert.equal(refused.code, 1);
  assert.match(refused.errors, /gated.*pass a token in HF_TOKEN/);
});
