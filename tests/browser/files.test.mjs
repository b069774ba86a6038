// Loads from files and folders on disk.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { assertLoaded, LOADS, servedFixture } from '../support/served-models.mjs';
import { safetensorsFile } from '../support/writers.mjs';

const SIZE = 20 * 2 ** 20;
const file = safetensorsFile({ tensors: [{ name: 'w', dtype: 'U8', shape: [SIZE] }] });
const folders = ['gguf-split', 'safetensors-sharded', 'ct-w4a16', 'manifest'].map(servedFixture);
const { page, close } = await launchBrowser({
  persistent: true,
  files: Object.assign({ '/model': file }, ...folders.map(({ files }) => files)),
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

/** Runs in the page: copies served files into a new folder, and loads from its handle. */
async function loadFolder([loads, paths]) {
  const root = await navigator.storage.getDirectory();
  const folder = await root.getDirectoryHandle(crypto.randomUUID(), { create: true });
  for (const path of paths) {
    const handle = await folder.getFileHandle(path.split('/').at(-1), { create: true });
    await (await fetch(path)).body.pipeTo(await handle.createWritable());
  }
  return (await import(loads)).load(folder, { output: 'f32' });
}

test('a directory handle gives the model in it, and names a shard that it lacks', async () => {
  for (const model of folders)
    assertLoaded(await page.evaluate(loadFolder, [LOADS, Object.keys(model.files)]), model);
  const paths = Object.keys(folders[1].files).filter((path) => !path.includes('00002-of'));
  const { error } = await page.evaluate(loadFolder, [LOADS, paths]);
  assert.equal(error.code, 'NOT_FOUND');
  assert.match(error.message, /00002-of/);
});
