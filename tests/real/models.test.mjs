// Every tensor of each real model against the SHA-256 of what ggml or NumPy reads from the same file.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, test } from 'node:test';
import { openModel } from 'tensorferry';
import { launchBrowser } from '../support/browser.mjs';
import { ensureRealModels } from './models.mjs';

const GPU_ROUTES = {
  'as stored': { output: 'raw' },
  'decoded by WGSL': { output: 'f32', decodeOn: 'gpu' },
  'decoded by WebAssembly': { output: 'f32', decodeOn: 'cpu' },
};

const folder = ensureRealModels();
const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
const files = Object.fromEntries(
  Object.keys(expected).map((file) => [`/${file}`, { path: join(folder, file) }]),
);
const browser = await launchBrowser({ files });
after(browser.close);
afterEach(() => assert.deepEqual(browser.pageErrors.splice(0), []));

const sha256 = (array) => createHash('sha256').update(array).digest('hex');

/** Runs in a page: loads a model onto a device with the default limits, and hashes each buffer. */
async function digestsOnGPU({ url, config }) {
  const { openModel } = await import('tensorferry');
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const { readBuffer } = await import('/tests/support/gpu.mjs');
  const model = await openModel(url);
  const output = ({ dtype }) => (/^I\d+$/.test(dtype) ? 'raw' : config.output);
  const { tensors } = await model.loadToGPU({ ...config, device, output });
  const digests = {};
  for (const [name, { buffer, byteLength }] of tensors) {
    const bytes = new Uint8Array(await readBuffer(device, buffer), 0, byteLength);
    const digest = await crypto.subtle.digest('SHA-256', bytes);
    digests[name] = [...new Uint8Array(digest)];
  }
  return digests;
}

for (const [file, tensors] of Object.entries(expected)) {
  const names = Object.keys(tensors);

  test(`${file}: ${names.length} tensors on the CPU in Node`, async (t) => {
    const model = await openModel(join(folder, file));
    t.after(() => model.close());
    assert.deepEqual([...model.tensors.keys()], names);
    for (const [name, { dtype, shape }] of model.tensors) {
      const rawSha256 = sha256(await model.loadTensorToCPU(name, { output: 'raw' }));
      const found = { dtype, shape, rawSha256, sha256: sha256(await model.loadTensorToCPU(name)) };
      assert.deepEqual({ name, ...found }, { name, ...tensors[name] });
    }
  });

  for (const [route, config] of Object.entries(GPU_ROUTES)) {
    test(`${file}: on Chromium's software GPU, ${route}`, async (t) => {
      const page = await browser.newPage();
      t.after(() => page.close());
      const digests = await page.evaluate(digestsOnGPU, { url: browser.server.url(`/${file}`), config });
      assert.deepEqual(Object.keys(digests).sort(), names.toSorted());
      for (const [name, { sha256, rawSha256 }] of Object.entries(tensors)) {
        assert.equal(
          Buffer.from(digests[name]).toString('hex'),
          config.output === 'raw' ? rawSha256 : sha256,
          name,
        );
      }
    });
  }
}
