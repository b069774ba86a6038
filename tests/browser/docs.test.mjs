// Runs every JavaScript sample of the manual, with `device`, `url` and `model` at hand, and follows its links.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { listFiles, root } from '../../scripts/run.mjs';
import { launchBrowser } from '../support/browser.mjs';

const { page, server, close } = await launchBrowser();
after(close);
await page.evaluate(async (url) => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  Object.assign(globalThis, { device, url });
}, server.url('/examples/viewer/sample.gguf'));

/** Resolves to the message of any WebGPU validation error. */
async function runSample(path) {
  globalThis.model = await (await import('tensorferry')).openModel(url);
  device.pushErrorScope('validation');
  await import(path);
  return (await device.popErrorScope())?.message;
}

for (const file of ['README.md', ...listFiles(['docs'], /\.md$/)]) {
  const text = readFileSync(join(root, file), 'utf8');

  // Those samples import other packages, so tests/package runs them.
  const samples = file.endsWith('interop.md') ? [] : [...text.matchAll(/^```js\n(.*?)^```/gms)];

  for (const [index, [, code]] of samples.entries()) {
    test(`${file}: sample ${index + 1} runs`, async () => {
      const path = `/samples/${file}-${index}.mjs`;
      server.files[path] = code;
      assert.equal(await page.evaluate(runSample, path), undefined);
    });
  }

  test(`${file}: its links lead to files`, () => {
    const targets = [...text.matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) => target);
    assert.deepEqual(
      targets.filter((target) => !existsSync(join(root, dirname(file), target))),
      [],
    );
  });
}
