// Lists and deletes what is stored, and finds out whether there is room for more.
import { TensorFerryError } from '../errors.js';
import type { CacheEntry } from './cache-entry.js';
import { Copy } from './copy.js';
import { allEntries, change, changesMade, isCopy, removeFilesOf, removeUrl } from './entries.js';
import { type Folder, folderAt, ROOT, remove } from './folders.js';
import { storedUrl } from './stored-url.js';

const PROBE = 'room';

/** The top of the origin private file system, where there is one that the cache can use. */
export async function storageRoot(): Promise<Folder | undefined> {
  const canWrite = globalThis.FileSystemFileHandle && 'createWritable' in FileSystemFileHandle.prototype;
  return canWrite ? folderAt([]).catch(() => undefined) : undefined;
}

export async function listFiles(): Promise<CacheEntry[]> {
  await changesMade();
  const copies = (await allEntries()).filter(isCopy).map((entry) => Copy.open(entry, () => {}));
  const listed = [];
  for (const copy of copies) {
    await copy.refreshed;
    const { url, model, size } = copy.record;
    listed.push({ url, model, size, storedBytes: copy.storedBytes, complete: copy.complete });
    copy.close();
  }
  return listed.sort((a, b) => (a.url < b.url ? -1 : 1));
}

export async function deleteFiles(href: string | undefined): Promise<void> {
  const root = await storageRoot();
  if (!root) return;
  const url = href && (await storedUrl(href));
  await change(async () => {
    if (!url) return remove(root, ROOT);
    // The opened file goes last, so that an interruption leaves none of the others without it.
    await removeFilesOf(url);
    await removeUrl(url);
  }).catch((cause) => {
    const message = `The cache could not be deleted (${cause.name}). Close the site's other tabs, and try again.`;
    throw new TensorFerryError('STORAGE', message, { cause });
  });
}

/**
 * Whether the quota has room for that many more bytes. It is tried with a file that is never written, because
 * browsers blur `navigator.storage.estimate()`.
 */
export function hasRoomFor(bytes: number): Promise<boolean> {
  const reserve = async (folder: Folder) => {
    const writable = await (await folder.getFileHandle(PROBE, { create: true })).createWritable();
    await writable.truncate(bytes).finally(() => writable.abort().catch(() => {}));
  };
  return change(async () => {
    const folder = await folderAt([ROOT], true);
    await reserve(folder).finally(() => remove(folder, PROBE));
  }).then(
    () => true,
    (error) => error.name !== 'QuotaExceededError',
  );
}
