import assert from 'node:assert/strict';
import { once } from 'node:events';
import {
  closeSync,
  cpSync,
  linkSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { finish, folder, large, run, serve, server, start } from '../support/cli.mjs';
import { fixturePath, modelFixture } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';

const mixed = modelFixture('gguf-mixed');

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

/** A folder that holds only an old `out.npy`, and a check that it is still so. */
function oldOutput() {
  const place = mkdtempSync(join(folder, 'out-'));
  const path = join(place, 'out.npy');
  writeFileSync(path, 'old');
  const assertUntouched = () =>
    assert.deepEqual([readdirSync(place), readFileSync(path, 'utf8')], [['out.npy'], 'old']);
  return { place, path, assertUntouched };
}

/** The URL of a file whose second piece is answered with `behaviour`. */
function servedInPart(behaviour) {
  const url = serve('/large.gguf', large);
  server.behaviour = ({ headers }) => (Number(/\d+/.exec(headers.range)) > 2 ** 24 ? behaviour : {});
  return url;
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2']) {
  test(`a dump that ${signal} ends leaves the old file alone, and no other`, async () => {
    const { place, path, assertUntouched } = oldOutput();
    const child = start(['dump', servedInPart({ hang: true }), 't', path]);
    await until(() => readdirSync(place).length > 1);
    child.kill(signal);
    assert.equal((await finish(child)).code, 128 + constants.signals[signal]);
    assertUntouched();
  });
}

test('so does one that fails, through a link too; one that succeeds keeps the link', async () => {
  const { path, assertUntouched } = oldOutput();
  const link = join(folder, 'link.npy');
  symlinkSync(path, link);
  for (const file of [path, link]) {
    assert.equal((await run('dump', servedInPart({ status: 404 }), 't', file)).code, 1);
    assertUntouched();
  }
  assert.equal((await run('dump', mixed.path, 'output.weight', link)).code, 0);
  assert.ok(lstatSync(link).isSymbolicLink());
  assert.equal(readFileSync(path, 'latin1').slice(1, 6), 'NUMPY');
});

test('dump overwrites no file of the model, by any name or link', async () => {
  const copyOf = (fixture) => {
    cpSync(fixturePath(`models/${fixture}`), join(folder, fixture), { recursive: true });
    return Object.keys(modelFixture(fixture).tensors)[0];
  };
  const [mlx, sharded, nested] = ['mlx-affine', 'safetensors-sharded', 'manifest'].map(copyOf);
  const weights = 'mlx-affine/model.safetensors';
  const shard = (number) => `safetensors-sharded/model-0000${number}-of-00003.safetensors`;
  const inFolder = (path) => join(folder, path);
  symlinkSync(inFolder(weights), inFolder('soft.npy'));
  linkSync(inFolder(weights), inFolder('hard.npy'));
  symlinkSync(inFolder('mlx-affine'), inFolder('linked'));
  mkdirSync(inFolder('manifest/parts'));
  renameSync(inFolder('manifest/shard_00010.bin'), inFolder('manifest/parts/shard_00010.bin'));
  const manifest = readFileSync(inFolder('manifest/manifest.json'), 'utf8');
  writeFileSync(inFolder('manifest/manifest.json'), manifest.replace('shard_00010', 'parts/shard_00010'));

  for (const [source, tensor, file] of [
    [weights, mlx, weights],
    [pathToFileURL(inFolder(weights)).href, mlx, 'soft.npy'],
    ['linked', mlx, 'hard.npy'],
    [weights, mlx, 'linked/config.json'],
    [shard(1), sharded, shard(3)],
    [shard(1), sharded, 'safetensors-sharded/model.safetensors.index.json'],
    ['manifest', nested, 'manifest/parts/shard_00010.bin'],
  ]) {
    const before = readFileSync(inFolder(file));
    const { code, errors } = await run('dump', source, tensor, file);
    assert.deepEqual([code, readFileSync(inFolder(file))], [2, before], file);
    assert.match(errors, /would overwrite the model's/);
  }
  const appending = openSync(inFolder(weights), 'a');
  const child = start(['dump', weights, mlx, '-'], [], { stdio: ['ignore', appending, 'ignore'] });
  closeSync(appending);
  assert.deepEqual(await once(child, 'close'), [2, null]);
  assert.equal((await run('dump', weights, mlx, 'mlx-affine/beside.npy')).code, 0);
});
