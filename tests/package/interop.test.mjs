// Runs the samples of docs/interop.md, as the tarball has them, against ggml's values.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { build } from 'esbuild';
import { launchBrowser } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { projectionGraph } from './onnx.mjs';
import { app, fixture } from './setting.mjs';

/** Q4_K, and an F16 matrix whose 945 values do not fill their last 16 bytes. */
const TENSORS = ['blk.0.attn_q.weight', 'blk.0.attn_k.weight'];

const manual = readFileSync(join(app, 'node_modules/tensorferry/docs/interop.md'), 'utf8');
const samples = new Map(
  [...manual.matchAll(/^## ([^\n]*).*?^```js\n(.*?)^```/gms)].map(([, title, code]) => [title, code]),
);

const browser = await launchBrowser();
const server = await startServer({
  root: app,
  files: {
    '/interop.html': '<!doctype html><link rel="icon" href="data:,">',
    '/model.gguf': { path: fixture.path },
    '/project.onnx': projectionGraph(),
  },
});
after(() => Promise.all([browser.close(), server.close()]));

/** onnxruntime-web looks for its WebAssembly beside the bundle. */
const BUNDLE_FOLDER = '/node_modules/onnxruntime-web/dist';

async function projectInPage({ bundle, name, x }) {
  const { openModel } = await import('/node_modules/tensorferry/dist/index.js');
  const { project } = await import(bundle);
  return [...(await project(await openModel('/model.gguf'), name, Float32Array.from(x)))];
}

for (const library of ['onnxruntime-web', 'TensorFlow.js', 'TypeGPU']) {
  test(`${library} computes with a loaded buffer`, async (t) => {
    const stdin = { contents: samples.get(library), resolveDir: app };
    const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
    const bundle = `${BUNDLE_FOLDER}/${library}.mjs`;
    server.files[bundle] = outputFiles[0].contents;
    const page = await browser.context.newPage();
    t.after(() => page.close());
    await page.goto(server.url('/interop.html'));

    for (const name of TENSORS) {
      const { shape, values } = fixture.tensors[name];
      const [rows, columns] = shape;
      const x = Array.from({ length: columns }, (_, column) => 1 + (column % 7) / 4);
      const y = await page.evaluate(projectInPage, { bundle, name, x });
      assert.equal(y.length, rows);
      for (const [row, actual] of y.entries()) {
        const expected = x.reduce((sum, factor, column) => sum + factor * values[row * columns + column], 0);
        assert.ok(Math.abs(actual - expected) < 1e-5, `${name}, row ${row}: ${actual}, not ${expected}`);
      }
    }
  });
}
