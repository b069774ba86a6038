// A browser with an empty cache and a well-behaved server for each test, and ways to look into the storage.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach } from 'node:test';
import { launchBrowser } from './browser.mjs';
import { assertLoaded, callInPage, loadInPage, MIB, servedBytes } from './served-models.mjs';
import { startServer } from './server.mjs';

export const BLOCK = 4 * MIB;
/** What checking a stored file costs. */
export const CHECK_BYTES = 1 << 14;
/** Four blocks, with tensors that cross their edges. */
export const large = servedBytes([[5 * MIB + 1], [77], [7 * MIB], [MIB + 3]]);

export const browser = await launchBrowser({ persistent: true, args: ['--js-flags=--expose-gc'] });
export const { page } = browser;
export const server = await startServer();

export const listCache = (where = page) => callInPage(where, 'tensorferry', 'listCache');
export const deleteCache = (...url) => callInPage(page, 'tensorferry', 'deleteCache', ...url);
export const tryLoad = (model, options, where = page) =>
  loadInPage(where, server, model, { cache: true, ...options });

export function serve(model, behaviour) {
  Object.assign(server.files, model.files);
  server.reset(behaviour);
  return model;
}

/** Loads through the cache, and checks the values and that nothing was warned about. */
export async function load(model, options, where) {
  assert.deepEqual(assertLoaded(await tryLoad(model, options, where), model, options?.filter).warnings, []);
}

export async function loadOffline(model, options, where) {
  server.reset({ reset: true });
  await load(model, { retries: 0, ...options }, where);
}

/** The path of every stored file. */
export function storedPaths() {
  return page.evaluate(async () => {
    const paths = [];
    const walk = async (folder, prefix) => {
      for await (const [name, handle] of folder) {
        if (handle.kind === 'file') paths.push(prefix + name);
        else await walk(handle, `${prefix}${name}/`);
      }
    };
    await walk(await navigator.storage.getDirectory(), '');
    return paths.sort();
  });
}

/** Writes `bytes` at `position` of a stored file, then sets its length if one is given. */
export function writeStored(path, bytes, { position = 0, length } = {}) {
  const write = async ({ path, text, position, length }) => {
    const names = path.split('/');
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    const file = await folder.getFileHandle(names.at(-1), { create: true });
    const writable = await file.createWritable({ keepExistingData: true });
    await writable.write({
      type: 'write',
      position,
      data: await (await fetch(`data:;base64,${text}`)).blob(),
    });
    if (length !== undefined) await writable.truncate(length);
    await writable.close();
  };
  return page.evaluate(write, { path, text: Buffer.from(bytes).toString('base64'), position, length });
}

beforeEach(async () => {
  server.files = {};
  server.reset();
  await deleteCache();
});
afterEach(async () => {
  await server.idle();
  assert.deepEqual(browser.pageErrors.splice(0), []);
});
after(() => Promise.all([browser.close(), server.close()]));
