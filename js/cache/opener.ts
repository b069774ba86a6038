// The way into the cache. It is imported only when a caller asks for `cache: true`.
import { HttpSource } from '../source/http.js';
import type { HttpSettings } from '../source/options.js';
import type { ByteSource } from '../source/source.js';
import { CachedSource } from './cached.js';
import { startWorker } from './disk.js';
import type { CachedModel } from './lookup.js';
import { folderAt } from './store.js';

/** Opens the files of the model at `url` through the cache, or without it where there is no storage. */
export async function cachingOpener(
  url: URL,
  settings: HttpSettings,
  onWarning: (message: string) => void = console.warn,
): Promise<(file: URL) => ByteSource> {
  let warned = false;
  const warn = (why: string) => {
    if (!warned) onWarning(`The model is loaded without being cached: ${why}.`);
    warned = true;
  };
  const canWrite = globalThis.FileSystemFileHandle && 'createWritable' in FileSystemFileHandle.prototype;
  const root = canWrite && (await folderAt([]).catch(() => undefined));
  if (!root) {
    warn('there is no writable origin private file system here');
    return (file) => new HttpSource(file, settings);
  }
  startWorker(root);
  const model: CachedModel = {
    url: url.href,
    settings,
    storingHeaders: Promise.resolve(),
    // A full quota shows under several names.
    onFailure: (error) =>
      warn(`storage is full or failed (${(error as Error).name}). Free some with deleteCache()`),
  };
  return (file) => new CachedSource(file, model);
}
