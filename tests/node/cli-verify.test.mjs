import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { floats } from '../support/analysis.mjs';
import { folder, run, runJson, serve, server } from '../support/cli.mjs';
import { fixturePath } from '../support/fixtures.mjs';
import { ggufFile, patternBytes } from '../support/writers.mjs';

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

test('verify names every shard with a flipped bit', async () => {
  const copy = mkdtempSync(join(folder, 'manifest-'));
  cpSync(fixturePath('models/manifest'), copy, { recursive: true });
  assert.equal(
    (await run('verify', copy)).output,
    'OK: 9 tensors, all finite; 11 files with the right SHA-256.\n',
  );
  const damaged = ['shard_00002.bin', 'shard_00009.bin'];
  for (const name of damaged) {
    const bytes = readFileSync(join(copy, name));
    bytes[500] ^= 1;
    writeFileSync(join(copy, name), bytes);
  }
  const { code, ok, faults } = await runJson('verify', copy);
  assert.deepEqual([code, ok], [6, false]);
  assert.deepEqual(
    faults.map(({ file, code }) => [file, code]),
    damaged.map((name) => [name, 'INTEGRITY']),
  );
  assert.match((await run('verify', copy)).output, /^FAILED: 2 damaged files\.$/m);
});

/** Serves three shards: one that a tensor fills, one that it barely touches, and one that none does. */
function serveManifest({ flipped, hashAlgorithm = 'sha256', lastValue = 1 } = {}) {
  const contents = [0, 1, 2].map((index) => patternBytes(index, index + 400_000));
  contents[1].set(new Uint8Array(Float32Array.of(lastValue).buffer));
  const shards = contents.map((bytes, index) => ({
    filename: `${index}.bin`,
    size: bytes.length,
    hash: createHash('sha256').update(bytes).digest('hex'),
  }));
  if (flipped !== undefined) contents[flipped][300_000] ^= 1;
  for (const [index, bytes] of contents.entries()) serve(`/m/${index}.bin`, bytes);
  const tensors = {
    full: { shardIndex: 0, offset: 0, size: 400_000, dtype: 'F32', shape: [100_000] },
    last: { shardIndex: 1, offset: 0, size: 4, dtype: 'F32', shape: [1] },
  };
  return serve('/m/manifest.json', JSON.stringify({ version: 1, hashAlgorithm, shards, tensors }));
}

test('verify checks the bytes that no tensor uses, and reads a sound model once', async () => {
  const sound = await runJson('verify', serveManifest());
  assert.deepEqual(sound, { code: 0, ok: true, tensorCount: 2, hashCount: 3, faults: [] });
  assert.ok(server.bytesSent < 1_210_000, `${server.bytesSent} bytes`);
  for (const flipped of [1, 2]) {
    const { code, faults } = await runJson('verify', serveManifest({ flipped }));
    assert.deepEqual([code, faults.map(({ file }) => file)], [6, [`${flipped}.bin`]]);
  }
  const { faults } = await runJson('verify', serveManifest({ flipped: 0, lastValue: NaN }));
  assert.deepEqual(
    faults.map(({ name }) => name),
    ['0.bin', 'last'],
  );
});

test('verify does not pass hashes that it cannot check', async () => {
  const { code, output } = await run('verify', serveManifest({ flipped: 0, hashAlgorithm: 'blake3' }));
  assert.equal(code, 5);
  assert.match(output, /blake3.*\nUNCHECKED: /);
});
