// node tests/released/record.mjs <dist folder of release 0.1.0>. See README.md.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, constants } from 'node:zlib';
import { launchBrowser } from '../support/browser.mjs';
import { servedFixture } from '../support/served-models.mjs';
import { startServer } from '../support/server.mjs';
import { HOST, LOADS, patterned, VALIDATORS } from './models.mjs';

const dist = process.argv[2];
const server = await startServer({ behaviour: VALIDATORS });
const browser = await launchBrowser({
  persistent: true,
  files: Object.fromEntries(
    readdirSync(dist).map((name) => [`/released/${name}`, { path: join(dist, name) }]),
  ),
  args: [`--host-resolver-rules=MAP ${HOST} ${new URL(server.origin).host}`],
});

const models = {};
for (const [name, { path, fixture, loads }] of Object.entries(LOADS)) {
  const { files, bytes, ...model } = fixture ? servedFixture(fixture) : patterned(path);
  Object.assign(server.files, files);
  models[name] = model;
  for (const { query = '', filter } of loads) {
    const load = async ({ url, filter }) => {
      const opened = await (await import('/released/index.js')).openModel(url, { cache: true });
      for await (const _tensor of opened.streamToCPU({ filter }));
      opened.close();
    };
    await browser.page.evaluate(load, { url: `http://${HOST}${model.path}${query}`, filter });
  }
}

const files = await browser.page.evaluate(async () => {
  const files = {};
  const walk = async (folder, prefix) => {
    for await (const [name, handle] of folder) {
      if (handle.kind === 'directory') await walk(handle, `${prefix}${name}/`);
      else files[prefix + name] = new Uint8Array(await (await handle.getFile()).arrayBuffer()).toBase64();
    }
  };
  await walk(await navigator.storage.getDirectory(), '');
  return files;
});
const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
writeFileSync(
  new URL('cache-1.json.br', import.meta.url),
  brotliCompressSync(JSON.stringify({ models, files }), { params }),
);
await Promise.all([browser.close(), server.close()]);
