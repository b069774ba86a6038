import type { Version } from '../source/http.js';
import type { CacheEntry } from './index.js';

// The folders of the stored format, which docs/caching.md describes. A change to it needs a new FORMAT.
const ROOT = 'tensorferry';
const FORMAT = 'v1';
const RECORD = 'entry.json';
export const BLOCK_BYTES = 4 << 20;
export const CHECKSUM_BYTES = 8;

type Folder = FileSystemDirectoryHandle;

/** What `entry.json` says about one version of one file. */
export interface EntryRecord extends Version {
  url: string;
  model: string;
  size?: number | undefined;
  /** The SHA-256 of the file's first bytes. Absent when the record says that the server has no such file. */
  head?: string;
}

export interface StoredVersion {
  parent: Folder;
  folder: Folder;
  record: EntryRecord;
}

export async function sha256(data: string | Uint8Array): Promise<string> {
  const bytes = typeof data === 'string' ? new TextEncoder().encode(data) : data;
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes as BufferSource));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

async function folderAt(path: string[], create = false): Promise<Folder> {
  let folder = await navigator.storage.getDirectory();
  for (const name of path) folder = await folder.getDirectoryHandle(name, { create });
  return folder;
}

/** A folder's content. One that is not there, perhaps because another tab has just deleted it, is empty. */
async function children(folder: Folder | Promise<Folder>): Promise<FileSystemHandle[]> {
  const handles = [];
  try {
    for await (const handle of (await folder).values()) handles.push(handle);
  } catch {}
  return handles;
}

export async function readFile(folder: Folder, name: string): Promise<File> {
  return (await folder.getFileHandle(name)).getFile();
}

/** Replaces a file in one step: until then, readers see the old content, or an empty file. */
export async function writeFile(folder: Folder, name: string, data: string | Uint8Array): Promise<void> {
  const writable = await (await folder.getFileHandle(name, { create: true })).createWritable();
  try {
    await writable.write(data as BufferSource);
    await writable.close();
  } catch (error) {
    await writable.abort().catch(() => {});
    await folder.removeEntry(name).catch(() => {});
    throw error;
  }
}

export function writeRecord({ folder, record }: StoredVersion): Promise<void> {
  return writeFile(folder, RECORD, JSON.stringify(record));
}

export async function blockHandles(folder: Folder): Promise<FileSystemFileHandle[]> {
  return (await children(folder)).filter(({ name }) => /^\d+$/.test(name)) as FileSystemFileHandle[];
}

async function versionIn(place: Folder | Promise<Folder>): Promise<StoredVersion | undefined> {
  for (const folder of (await children(place)) as Folder[]) {
    try {
      const record = JSON.parse(await (await readFile(folder, RECORD)).text());
      if (record.url) return { parent: await place, folder, record };
    } catch {}
  }
  return undefined;
}

export async function findVersion(url: string): Promise<StoredVersion | undefined> {
  return versionIn(folderAt([ROOT, FORMAT, await sha256(url)]));
}

/** Makes the folder for `record`, keeping what another tab has put there, and drops other versions. */
export async function createVersion(record: EntryRecord): Promise<StoredVersion> {
  const { url, etag, modified, size, head } = record;
  const name = await sha256(JSON.stringify([etag, modified, size, head]));
  const parent = await folderAt([ROOT, FORMAT, await sha256(url)], true);
  for (const other of await children(parent)) {
    if (other.name !== name) await remove(parent, other.name).catch(() => {});
  }
  const version = { parent, folder: await parent.getDirectoryHandle(name, { create: true }), record };
  await writeRecord(version);
  return version;
}

export async function remove(parent: Folder, name: string): Promise<void> {
  await parent.removeEntry(name, { recursive: true }).catch((error) => {
    if (error.name !== 'NotFoundError') throw error;
  });
}

async function allVersions(): Promise<StoredVersion[]> {
  const places = (await children(folderAt([ROOT, FORMAT]))) as Folder[];
  return (await Promise.all(places.map(versionIn))).filter((version) => !!version);
}

export async function listFiles(): Promise<CacheEntry[]> {
  const entries = [];
  for (const { folder, record } of await allVersions()) {
    const { url, model, size, head } = record;
    let storedBytes = 0;
    for (const handle of await blockHandles(folder)) {
      const file = await handle.getFile().catch(() => undefined);
      storedBytes += Math.max((file?.size ?? 0) - CHECKSUM_BYTES, 0);
    }
    if (head) entries.push({ url, model, size, storedBytes, complete: storedBytes === size });
  }
  return entries.sort((a, b) => (a.url < b.url ? -1 : 1));
}

export async function deleteFiles(url: string | undefined): Promise<void> {
  if (!url)
    return folderAt([]).then(
      (top) => remove(top, ROOT),
      () => {},
    );
  for (const { parent, record } of await allVersions()) {
    if (record.url === url || record.model === url) await remove(await folderAt([ROOT, FORMAT]), parent.name);
  }
}
