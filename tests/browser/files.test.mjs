// Loads from a File on disk.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { safetensorsFile } from '../support/writers.mjs';

const SIZE = 20 * 2 ** 20;
const file = safetensorsFile({ tensors: [{ name: 'w', dtype: 'U8', shape: [SIZE] }] });
const { page, close } = await launchBrowser({
  persistent: true,
  files: { '/model': file },
  args: ['--js-flags=--expose-gc'],
});
after(close);

test('a load ends although garbage is collected during its reads', { timeout: 60_000 }, async () => {
  const lastBytes = await page.evaluate(async () => {
    const { openModel } = await import('tensorferry');
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    const handle = await (await navigator.storage.getDirectory()).getFileHandle('model', { create: true });
    await (await fetch('/model')).body.pipeTo(await handle.createWritable());
    setInterval(gc, 10);
    const found = [];
    for (let round = 0; round < 5; round++) {
      const model = await openModel(handle);
      (await model.loadToGPU({ device })).destroy();
      found.push((await model.loadTensorToCPU('w')).at(-1));
      model.close();
    }
    return found;
  });
  assert.deepEqual(lastBytes, Array(5).fill(file.read(file.size - 1, file.size)[0]));
});
