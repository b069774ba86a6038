import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { fixturePath, modelFixture } from '../support/fixtures.mjs';
import { startServer, until } from '../support/server.mjs';
import { ggufFile } from '../support/writers.mjs';

const manifest = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)));
const bin = fileURLToPath(new URL(`../../${manifest.bin.tensorferry}`, import.meta.url));
const mixed = modelFixture('gguf-mixed');
const folder = mkdtempSync(join(tmpdir(), 'tensorferry-cli-'));
const server = await startServer();
after(() => {
  rmSync(folder, { recursive: true });
  return server.close();
});

const start = (args, nodeArgs = []) => spawn(process.execPath, [...nodeArgs, bin, ...args], { cwd: folder });

async function finish(child) {
  const [bytes, errors, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code, bytes, output: bytes.toString(), errors };
}

const run = (...args) => finish(start(args));

async function runJson(...args) {
  const { code, output } = await run(...args, '--json');
  return { code, ...JSON.parse(output) };
}

function serve(path, file) {
  server.reset();
  server.files[path] = file;
  return server.url(path);
}

const floats = (name, ...values) => ({
  name,
  dtype: 'F32',
  shape: [values.length],
  data: Float32Array.from(values),
});
const large = ggufFile({ tensors: [{ name: 't', dtype: 'F32', shape: [2100, 2048] }] });

test('help, version and wrong usage', async () => {
  assert.match(readFileSync(bin, 'utf8'), /^#!\/usr\/bin\/env node\n/);
  assert.match((await run('--help')).output, /tensorferry verify <model>/);
  assert.equal((await run('--version')).output, `${manifest.version}\n`);
  for (const args of [
    [],
    ['constructor', 'a'],
    ['dump', 'a', 'b'],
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
  const onTerminal = ['--import', 'data:text/javascript,process.stderr.isTTY=true'];
  for (const args of [['inspect'], ['inspect', '--json'], ['stats'], ['verify']]) {
    const { output, errors } = await finish(start([...args, url], onTerminal));
    assert.match(output, /a\\u001b\]0;b\\u0007\\u009b\\u202e\\(u000a|n)/);
    assert.doesNotMatch((output + errors).replaceAll('\r\x1b[K', ''), /[^\n\P{C}]/u);
    if (args[0] !== 'inspect') assert.match(errors, /% of 4 B/);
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

test('dump writes the .npy format', async () => {
  const dumps = [
    ['blk.0.ffn_up_exps.weight', '(3, 7, 96)', 0],
    ['blk.0.ffn_up_exps.weight', '(7, 96)', 2 * 7 * 96, '--slice=2'],
    ['blk.0.attn_norm.weight', '(160,)', 0],
  ];
  for (const [name, shape, first, ...options] of dumps) {
    assert.equal((await run('dump', mixed.path, name, 'out.npy', ...options)).code, 0);
    const bytes = readFileSync(join(folder, 'out.npy'));
    const dict = `{'descr': '<f4', 'fortran_order': False, 'shape': ${shape}, }`;
    assert.equal(bytes.toString('latin1', 0, 128), `\x93NUMPY\x01\0v\0${dict.padEnd(117)}\n`);
    assert.deepEqual(
      new Float32Array(new Uint8Array(bytes.subarray(128)).buffer),
      mixed.tensors[name].values.subarray(first),
    );
  }
  assert.match((await run('dump', modelFixture('safetensors-plain').path, 'u64', '-')).output, /'<u8'/);
  const { bytes } = await run('dump', serve('/large.gguf', large), 't', '-');
  assert.ok(bytes.subarray(128).equals(large.read(large.offsets.get('t'), large.size)));
});

test('an interrupted dump leaves the old file alone', async () => {
  writeFileSync(join(folder, 'out.npy'), 'old');
  const url = serve('/large.gguf', large);
  server.behaviour = ({ headers }) => ({ hang: Number(/\d+/.exec(headers.range)) > 2 ** 24 });
  const child = start(['dump', url, 't', 'out.npy']);
  await until(() => readdirSync(folder).length > 1);
  child.kill('SIGINT');
  assert.equal((await finish(child)).code, 130);
  assert.deepEqual(readdirSync(folder), ['out.npy']);
  assert.equal(readFileSync(join(folder, 'out.npy'), 'utf8'), 'old');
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

test('verify has an exit code for each fault', async () => {
  const verify = (...tensors) => runJson('verify', serve('/v.gguf', ggufFile({ tensors })));
  const [good, infinite] = [floats('good', 1, 2), floats('infinite', 1, -Infinity)];
  assert.deepEqual(await verify(good), { code: 0, ok: true, tensorCount: 1, faults: [] });
  assert.equal((await verify(good, infinite)).code, 3);

  const data = new Float32Array(2 ** 22 + 32).fill(NaN, -1);
  assert.deepEqual(
    await verify(good, { name: 'large', dtype: 'F32', shape: [data.length], data }, infinite),
    {
      code: 4,
      ok: false,
      tensorCount: 3,
      faults: [
        { name: 'large', nanCount: 1, infCount: 0 },
        { name: 'infinite', nanCount: 0, infCount: 1 },
      ],
    },
  );
  const unknown = await verify({ name: 'odd', dtype: 999, shape: [4], size: 4 }, infinite);
  assert.deepEqual([unknown.code, unknown.faults.length], [5, 2]);

  const bytes = ggufFile({ tensors: [good, floats('cut', 1, 2, 3)] }).bytes();
  assert.equal((await run('verify', serve('/cut.gguf', bytes.subarray(0, -4)))).code, 7);
  assert.equal((await verify(good, good)).code, 6);
});

test('verify reads many small tensors in a few requests', async () => {
  const tensors = Array.from({ length: 300 }, (_, index) => ({
    name: `t${index}`,
    dtype: 'F16',
    shape: [64, 128],
  }));
  const { output } = await run('verify', serve('/many.gguf', ggufFile({ tensors })));
  assert.equal(output, 'OK: 300 tensors, all finite.\n');
  assert.ok(server.log.length <= 8, `${server.log.length} requests`);
});
