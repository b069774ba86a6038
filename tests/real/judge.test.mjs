// The scan, the diff and the percentiles of real models, against NumPy in float64.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { memoryStats, openModel } from 'tensorferry';
import { diffModels, scanModel, sliceHistogram, sliceStats } from 'tensorferry/inspect';
import { root } from '../../scripts/run.mjs';
import { startServer } from '../support/server.mjs';
import { ensureJudgedModels } from './judged.mjs';

const folder = ensureJudgedModels();
const { gpt2, bf16 } = JSON.parse(readFileSync(join(folder, 'judged.json'), 'utf8'));
const paths = { original: join(folder, 'gpt2-F32.gguf'), quantized: join(folder, 'gpt2-Q4_K_M.gguf') };

const command = (...args) =>
  JSON.parse(execFileSync(process.execPath, ['dist/cli.js', ...args, '--json'], { cwd: root }));

function assertNear(row, expected, measure, tolerance) {
  const message = `${row.name}: ${measure} is ${row[measure]}, not ${expected[measure]}`;
  assert.ok(Math.abs(row[measure] - expected[measure]) <= tolerance, message);
}

function assertSummary(row, expected) {
  for (const measure of ['min', 'max', 'zeroCount']) assertNear(row, expected, measure, 0);
  for (const measure of ['mean', 'std']) assertNear(row, expected, measure, 1e-7 * expected.std);
}

function assertDiff({ tensors, onlyInA, onlyInB, mismatched, skipped }) {
  assert.deepEqual([...onlyInA, ...onlyInB, ...mismatched, ...skipped], []);
  assert.equal(tensors.length, Object.keys(gpt2).length);
  for (const row of tensors) {
    const { original, distance } = gpt2[row.name];
    assertSummary(row, original);
    for (const measure in distance) assertNear(row, distance, measure, 1e-11 * distance[measure]);
  }
}

test("a scan of GPT-2's Q4_K_M gives NumPy's figures", async () => {
  const { tensors } = await scanModel(await openModel(paths.quantized));
  assert.equal(tensors.length, Object.keys(gpt2).length);
  for (const row of tensors) assertSummary(row, gpt2[row.name].quantized);
});

test("`tensorferry diff` of GPT-2 and its Q4_K_M gives NumPy's figures", () => {
  assertDiff(command('diff', paths.original, paths.quantized));
});

test('so does a diff of the two over HTTP, which reads each once though their orders differ', async (t) => {
  const server = await startServer({
    files: { '/a.gguf': { path: paths.original }, '/b.gguf': { path: paths.quantized } },
  });
  t.after(() => server.close());
  const [a, b] = await Promise.all(['/a.gguf', '/b.gguf'].map((path) => openModel(server.url(path))));
  assert.notDeepEqual([...a.tensors.keys()], [...b.tensors.keys()]);
  await server.idle();
  server.reset();
  assertDiff(await diffModels(a, b));
  const { heapBytes } = memoryStats();
  t.diagnostic(`${server.log.length} requests, ${server.bytesSent} bytes, a heap of ${heapBytes} bytes`);
  assert.ok(server.bytesSent <= statSync(paths.original).size + statSync(paths.quantized).size);
  assert.ok(heapBytes < 128 * 2 ** 20);
});

for (const [kind, path] of Object.entries(paths)) {
  test(`the percentiles of GPT-2, ${kind}, are within 0.05% of NumPy's`, (t) => {
    let worst = 0;
    for (const row of command('stats', path).tensors) {
      const expected = gpt2[row.name][kind];
      for (const measure of ['pLower', 'pUpper']) {
        assertNear(
          row,
          expected,
          measure,
          (row.exactPercentiles ? 1e-15 : 5e-4) * Math.abs(expected[measure]),
        );
        worst = Math.max(worst, Math.abs(row[measure] / expected[measure] - 1));
      }
    }
    t.diagnostic(`At most ${(100 * worst).toFixed(4)}% off`);
  });
}

test("the percentiles and histograms of BF16 weights are exactly NumPy's", async () => {
  const model = await openModel(join(folder, 'SmolLM2-135M-Instruct.safetensors'));
  for (const [name, expected] of Object.entries(bf16)) {
    assert.deepEqual([...(await sliceHistogram(model, name)).bins], expected.bins);
    const { pLower, pUpper } = await sliceStats(model, name);
    assert.deepEqual([pLower, pUpper], [expected.pLower, expected.pUpper]);
  }
});
