// The folders and records of the stored format, which docs/caching.md describes. A change needs a new FORMAT.
import type { Version } from '../source/version.js';
import { type Folder, fileIn, remove, writeText } from './disk.js';
import type { CacheEntry } from './index.js';

const ROOT = 'tensorferry';
const FORMAT = 'v1';
const RECORD = 'entry.json';
export const BLOCK_BYTES = 4 << 20;
export const CHECKSUM_BYTES = 8;
export const HEAD_BYTES = 1 << 14;
export const BLOCK_NAME = /^\d+$/;

/** What `entry.json` says about one version of one file. */
export interface EntryRecord extends Version {
  url: string;
  model: string;
  size?: number | undefined;
  /** The SHA-256 of the first `HEAD_BYTES`. Absent when the record says that the server has no such file. */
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

export async function folderAt(path: string[], create = false): Promise<Folder> {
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

export function writeRecord({ folder, record }: StoredVersion): Promise<void> {
  return writeText(folder, RECORD, JSON.stringify(record));
}

async function versionIn(place: Folder | Promise<Folder>): Promise<StoredVersion | undefined> {
  for (const folder of (await children(place)) as Folder[]) {
    try {
      const record = JSON.parse(await (await fileIn(folder, RECORD)).text());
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
  for (const other of await children(parent)) if (other.name !== name) await remove(parent, other.name);
  const version = { parent, folder: await parent.getDirectoryHandle(name, { create: true }), record };
  await writeRecord(version);
  return version;
}

async function allVersions(): Promise<StoredVersion[]> {
  const places = (await children(folderAt([ROOT, FORMAT]))) as Folder[];
  return (await Promise.all(places.map(versionIn))).filter((version) => !!version);
}

/** The bytes in blocks of the right length. */
async function countStored({ folder, record: { size = Infinity } }: StoredVersion): Promise<number> {
  let total = 0;
  for (const handle of (await children(folder)) as FileSystemFileHandle[]) {
    if (!BLOCK_NAME.test(handle.name)) continue;
    const length = Math.min(BLOCK_BYTES, size - Number(handle.name) * BLOCK_BYTES);
    const file = await handle.getFile().catch(() => undefined);
    if (file?.size === length + CHECKSUM_BYTES) total += length;
  }
  return total;
}

export async function listFiles(): Promise<CacheEntry[]> {
  const entries = [];
  for (const version of await allVersions()) {
    const { url, model, size, head } = version.record;
    const storedBytes = await countStored(version);
    if (head) entries.push({ url, model, size, storedBytes, complete: storedBytes === size });
  }
  return entries.sort((a, b) => (a.url < b.url ? -1 : 1));
}

export async function deleteFiles(url: string | undefined): Promise<void> {
  const folder = await folderAt(url ? [ROOT, FORMAT] : []).catch(() => undefined);
  if (!folder) return;
  if (!url) return remove(folder, ROOT);
  // The opened file goes last, so that an interruption leaves none of the others without it.
  for (const { parent, record } of await allVersions()) {
    if (record.model === url && record.url !== url) await remove(folder, parent.name);
  }
  await remove(folder, await sha256(url));
}
