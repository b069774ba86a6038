// A browser with an empty cache and a well-behaved server for each test, and ways to look into the storage.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach } from 'node:test';
import { HOST } from '../released/models.mjs';
import { launchBrowser } from './browser.mjs';
import { assertLoaded, callInPage, loadInPage, MIB, servedBytes } from './served-models.mjs';
import { startServer } from './server.mjs';

/** What checking a stored file costs. */
export const CHECK_BYTES = 1 << 14;
/** Several reads long, with tensors that end at odd offsets. */
export const large = servedBytes([[5 * MIB + 1], [77], [7 * MIB], [MIB + 3]]);

export const server = await startServer();
export const browser = await launchBrowser({
  persistent: true,
  args: ['--js-flags=--expose-gc', `--host-resolver-rules=MAP ${HOST} ${new URL(server.origin).host}`],
});
export const { page } = browser;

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

/** Checks the values of a load whose copy could not be checked, and that it said so and nothing else. */
export function assertUnchecked(outcome, model, names) {
  assert.match(assertLoaded(outcome, model, names).warnings.join('|'), /^[^|]*unchecked[^|]*$/);
}

export async function loadOffline(model, options, where) {
  server.reset({ reset: true });
  assertUnchecked(await tryLoad(model, { retries: 0, ...options }, where), model, options?.filter);
}

export const completeFiles = async () =>
  (await listCache()).filter((entry) => entry.complete).map((entry) => new URL(entry.url).pathname);

/** Runs `work` in a new tab, after `script` has changed what the browser offers there. */
export async function inTabWith(script, work) {
  const tab = await browser.newPage();
  await tab.evaluate(script);
  await work(tab).finally(() => tab.close());
}

export function forbidWorkers() {
  const policy = { httpEquiv: 'Content-Security-Policy', content: "worker-src 'none'" };
  document.head.append(Object.assign(document.createElement('meta'), policy));
}

const devtools = await browser.context.newCDPSession(page);

/** Without a size, the browser's own quota holds again. */
export function setQuota(quotaSize) {
  return devtools.send('Storage.overrideQuotaForOrigin', { origin: browser.server.origin, quotaSize });
}

/** Opens a model with the cache in a page, and gives a function that calls its methods. Errors come as `{ error }`. */
export async function openInPage(source, options = {}, where = page) {
  const open = async ([source, options]) => {
    const warnings = [];
    const onWarning = (text) => warnings.push(text);
    const model = await (await import('tensorferry')).openModel(source, {
      cache: true,
      onWarning,
      ...options,
    });
    return { model, warnings };
  };
  const handle = await where.evaluateHandle(open, [source, options]);
  const call = async ({ model, warnings }, [method, args]) => {
    if (method === 'warnings') return warnings;
    try {
      const result = await model[method](...args);
      return ArrayBuffer.isView(result)
        ? new Uint8Array(result.buffer, result.byteOffset, result.byteLength).toBase64()
        : result;
    } catch ({ code, message }) {
      return { error: { code, message } };
    }
  };
  const ask = async (method, ...args) => {
    const result = await handle.evaluate(call, [method, args]);
    return typeof result === 'string' ? Buffer.from(result, 'base64') : result;
  };
  return Object.assign(ask, { handle });
}

export async function readStored(path) {
  const read = async (names) => {
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name);
    const file = await (await folder.getFileHandle(names.at(-1))).getFile();
    return new Uint8Array(await file.arrayBuffer()).toBase64();
  };
  return Buffer.from(await page.evaluate(read, path.split('/')), 'base64');
}

/** The text of every record. */
export async function storedRecords() {
  const paths = (await storedPaths()).filter((path) => path.endsWith('.json'));
  return (await Promise.all(paths.map(readStored))).join('\n');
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
    const root = await navigator.storage.getDirectory();
    await navigator.locks.request('tensorferry', () => walk(root, ''));
    return paths.sort();
  });
}

/** Writes `bytes` at `position` of a stored file, then sets its length if one is given. */
export function writeStored(path, bytes, { position = 0, length } = {}) {
  const write = async ({ path, position, length }) => {
    const data = await (await fetch('/to-store', { cache: 'no-store' })).arrayBuffer();
    const names = path.split('/');
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    const file = await folder.getFileHandle(names.at(-1), { create: true });
    await navigator.locks.request('tensorferry', async () => {
      const writable = await file.createWritable({ keepExistingData: true });
      await writable.write({ type: 'write', position, data });
      if (length !== undefined) await writable.truncate(length);
      await writable.close();
    });
  };
  browser.server.files['/to-store'] = Buffer.from(bytes);
  return page.evaluate(write, { path, position, length });
}

beforeEach(async () => {
  server.files = {};
  server.reset();
  await setQuota();
  await deleteCache();
});
afterEach(async () => {
  await server.idle();
  assert.deepEqual(browser.pageErrors.splice(0), []);
});
after(() => Promise.all([browser.close(), server.close()]));
