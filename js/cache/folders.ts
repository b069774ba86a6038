// Folders and small files in the origin private file system, for the page and the disk worker alike.

export type Folder = FileSystemDirectoryHandle;
/** Folder names, from the top of the file system. */
export type Path = readonly string[];

export const ROOT = 'tensorferry';
export const RECORD = 'entry.json';

/** The lock is held for a moment at a time, so a longer wait means that its holder is frozen. */
const LOCK_TIMEOUT = 30_000;
const BUSY_DELAY = 10;
const BUSY_ATTEMPTS = 1000;

export const isGone = (error: unknown) => (error as Error | undefined)?.name === 'NotFoundError';

/** For `catch`: what is not there gives undefined. */
export function ifGone(error: unknown): undefined {
  if (!isGone(error)) throw error;
}

/** Runs `work` while no other tab or worker changes the cache or has one of its data files open. */
export function withLock<T>(work: () => Promise<T>): Promise<T> {
  return navigator.locks.request(ROOT, { signal: AbortSignal.timeout(LOCK_TIMEOUT) }, work) as Promise<T>;
}

/** A browser refuses to change a file that is open elsewhere, as it may still be in a tab that is closing. */
export async function whenFree<T>(change: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await change();
    } catch (error) {
      if ((error as Error).name !== 'NoModificationAllowedError' || attempt === BUSY_ATTEMPTS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, BUSY_DELAY));
  }
}

export async function folderAt(path: Path, create = false): Promise<Folder> {
  let folder = await navigator.storage.getDirectory();
  for (const name of path) folder = await folder.getDirectoryHandle(name, { create });
  return folder;
}

/** A folder's content. One that is not there, perhaps because another tab has just deleted it, is empty. */
export async function children(folder: Folder | Promise<Folder>): Promise<FileSystemHandle[]> {
  const handles = [];
  try {
    for await (const handle of (await folder).values()) handles.push(handle);
  } catch {}
  return handles;
}

/** Changes a file in one step: until then, readers see the old content, or an empty file. */
export async function rewrite(
  file: FileSystemFileHandle,
  chunk: FileSystemWriteChunkType,
  keepExistingData = false,
): Promise<void> {
  const writable = await whenFree(() => file.createWritable({ keepExistingData }));
  try {
    await writable.write(chunk);
    await writable.close();
  } catch (error) {
    await writable.abort().catch(() => {});
    throw error;
  }
}

/** Removes a file or folder, if it is there. */
export async function remove(parent: Folder, name: string): Promise<void> {
  await whenFree(() => parent.removeEntry(name, { recursive: true })).catch(ifGone);
}

/** Removes the folder of one record, and the folder of its URL if that leaves it empty. */
export async function removeRecordAt(path: Path): Promise<void> {
  const [url, id] = path.slice(-2) as [string, string];
  const format = await folderAt(path.slice(0, -2)).catch(ifGone);
  const parent = await format?.getDirectoryHandle(url).catch(ifGone);
  if (!format || !parent) return;
  await remove(parent, id);
  if (!(await children(parent)).length) await remove(format, url);
}
