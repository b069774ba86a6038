// What a page downloads before it can open a model.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { root } from '../../scripts/run.mjs';

const BUDGET = 256 * 1024;
const ON_DEMAND = /\/js\/(inspect\/|cli\/|node\/|cache\/(?!index\.ts)|transfer\/hashed\.ts)|hash-wasm/;

const options = { absWorkingDir: root, bundle: true, write: false, metafile: true, format: 'esm' };
const { inputs } = (await build({ ...options, entryPoints: ['dist/index.js'] })).metafile;
const scripts = new Set(['dist/index.js']);
for (const script of scripts) {
  for (const { kind, path } of inputs[script].imports) if (kind === 'import-statement') scripts.add(path);
}
const read = (path) => readFileSync(join(root, path));

test('the scripts and the module fit the budget, gzipped', (t) => {
  const gzipped = (paths) => paths.reduce((sum, path) => sum + gzipSync(read(path), { level: 9 }).length, 0);
  const [js, wasm] = [gzipped([...scripts]), gzipped(['dist/tensorferry.wasm'])];
  t.diagnostic(`${js} bytes of JavaScript in ${scripts.size} files, and ${wasm} of WebAssembly`);
  assert.ok(js + wasm <= BUDGET, `${js} + ${wasm} bytes is above ${BUDGET}`);
});

test('the inspector, the cache, hashing and the command line are not among them', () => {
  const sources = [...scripts].flatMap((script) => JSON.parse(read(`${script}.map`)).sources);
  assert.ok(sources.includes('../js/model/open.ts'));
  assert.deepEqual(
    sources.filter((source) => ON_DEMAND.test(source)),
    [],
  );
});
