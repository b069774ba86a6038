// The folders and records that say what is stored, in both formats. docs/caching.md describes them.
import { hasValidator, sameVersion, type Version } from '../source/version.js';
import { askToUnlock } from './disk/client.js';
import type { Place } from './disk/volume.js';
import {
  children,
  type Folder,
  folderAt,
  ifGone,
  type Path,
  RECORD,
  ROOT,
  remove,
  removeRecordAt,
  rewrite,
  withLock,
} from './folders.js';
import { sha256, storedUrl } from './stored-url.js';

const FORMAT_1 = [ROOT, 'v1'];
const FORMAT_2 = [ROOT, 'v2'];

/** What `entry.json` holds. It describes a copy of a file, unless it has `absent` or `listing`. */
export interface EntryRecord extends Version {
  url: string;
  model: string;
  size?: number | undefined;
  /** The Hub's hash of the file. */
  content?: string | undefined;
  /** Set once the server has been seen to have another version. */
  outdated?: boolean | undefined;
  /** Set until a copy from format 1 has been checked: its model may lack notes of side files that are absent. */
  inherited?: boolean | undefined;
  /** The HTTP status by which the server said that it has no such file. */
  absent?: number;
  /** What a repository's address stood for, and the `variant` that was opened there. */
  listing?: object;
  variant?: string | undefined;
}

/** A record and its folders. */
export interface Entry extends Pick<Place, 'path' | 'oldPaths'> {
  record: EntryRecord;
  /** When the record was written. */
  time: number;
  /** Whether it has its folder in format 2. */
  saved: boolean;
}

export const isCopy = ({ record }: Entry) => !record.absent && !record.listing;
export const idOf = ({ path }: Entry) => path.at(-1) as string;

let changing: Promise<unknown> = Promise.resolve();

/** Changes happen in the order of these calls, so a deletion comes after all that was begun before it. */
export function change<T>(work: () => Promise<T>): Promise<T> {
  const changed = withLock(work);
  askToUnlock();
  changing = Promise.allSettled([changing, changed]).then(() => {});
  return changed;
}

/** Resolves once the changes that this page has begun are made. */
export const changesMade = () => changing;

interface Found {
  path: Path;
  folder: Folder;
  record: EntryRecord & { head?: string };
  time: number;
}

/** The readable records in the folder of one URL. */
async function recordsAt(path: Path): Promise<Found[]> {
  const read = async (folder: Folder) => {
    try {
      const file = await (await folder.getFileHandle(RECORD)).getFile();
      const record = JSON.parse(await file.text());
      if (URL.canParse(record.url) && URL.canParse(record.model)) {
        return [{ path: [...path, folder.name], folder, record, time: file.lastModified }];
      }
    } catch {}
    return [];
  };
  return (await Promise.all(((await children(folderAt(path))) as Folder[]).map(read))).flat();
}

async function recordsIn(format: Path): Promise<Found[]> {
  const urls = await children(folderAt(format));
  return (await Promise.all(urls.map(({ name }) => recordsAt([...format, name])))).flat();
}

async function writeRecord(folder: Folder, record: object): Promise<void> {
  await rewrite(await folder.getFileHandle(RECORD, { create: true }), JSON.stringify(record));
}

/** The entries of format 1, as format 2 will have them. Signatures are wiped from their records on the way. */
export async function oldEntries(): Promise<Entry[]> {
  const entries = new Map<string, Entry>();
  for (const { path, folder, record: old, time } of await recordsIn(FORMAT_1)) {
    const [url, model] = [await storedUrl(old.url), await storedUrl(old.model)];
    if (url !== old.url || model !== old.model) {
      change(() => writeRecord(folder, { ...old, url, model })).catch(() => {});
    }
    const { head, ...facts } = old;
    const record = { ...facts, url, model, ...(head ? { inherited: true } : { absent: 404 }) };
    // Copies under several signatures are one, where a validator shows them to be of one version.
    const id = path.at(hasValidator(old) || !head ? -1 : -2) as string;
    const newPath = [...FORMAT_2, await sha256(url), id];
    const twin = entries.get(`${newPath}`);
    const oldPaths = [...(twin?.oldPaths ?? []), path];
    record.size ??= twin?.record.size;
    entries.set(`${newPath}`, { record, path: newPath, oldPaths, time, saved: false });
  }
  return [...entries.values()];
}

/** The newest first. */
function merged(found: Found[], old: Entry[]): Entry[] {
  const entries = new Map(old.map((entry) => [`${entry.path}`, entry]));
  for (const { path, record, time } of found) {
    const oldPaths = entries.get(`${path}`)?.oldPaths ?? [];
    entries.set(`${path}`, { record, path, oldPaths, time, saved: true });
  }
  return [...entries.values()].sort((a, b) => b.time - a.time);
}

/** `url` is in its stored form, and `old` is what `oldEntries` gave. */
export async function entriesOf(url: string, old: Entry[]): Promise<Entry[]> {
  const found = await recordsAt([...FORMAT_2, await sha256(url)]);
  return merged(
    found,
    old.filter(({ record }) => record.url === url),
  );
}

export async function allEntries(): Promise<Entry[]> {
  return merged(await recordsIn(FORMAT_2), await oldEntries());
}

// The functions below are for use inside `change`.

/** Writes an entry's record, making its folder if need be. */
export async function saveEntry(entry: Entry): Promise<void> {
  await writeRecord(await folderAt(entry.path, true), entry.record);
  entry.saved = true;
}

/** Like `saveEntry`, unless the entry has been deleted. */
export async function updateEntry(entry: Entry): Promise<void> {
  const path = entry.saved ? entry.path : (entry.oldPaths[0] as Path);
  if (await folderAt(path).catch(ifGone)) await saveEntry(entry);
}

export async function addEntry(record: EntryRecord, id: string = crypto.randomUUID()): Promise<Entry> {
  const path = [...FORMAT_2, await sha256(record.url), id];
  const entry = { record, path, oldPaths: [], time: Date.now(), saved: false };
  await saveEntry(entry);
  return entry;
}

/** An entry for a new copy: the one that another tab has just made for the same version, or else a new one. */
export async function addCopy(record: EntryRecord, seen: readonly Entry[]): Promise<Entry> {
  const path = [...FORMAT_2, await sha256(record.url)];
  const isSeen = (name: string) => seen.some((entry) => idOf(entry) === name);
  const newer = (await entriesOf(record.url, [])).filter((entry) => !isSeen(idOf(entry)));
  const twin = newer.find((entry) => entry.record.size === record.size && sameVersion(entry.record, record));
  if (twin) return twin;
  // This also frees the room of folders whose record is unreadable.
  for (const { name } of await children(folderAt(path))) {
    if (!isSeen(name)) await removeRecordAt([...path, name]);
  }
  return addEntry(record);
}

export async function removeEntries(entries: readonly Entry[]): Promise<void> {
  for (const { path, oldPaths } of entries)
    for (const each of [...oldPaths, path]) await removeRecordAt(each);
}

/** Removes the files that were loaded with the one at `model`, but for that one and those that `keep` names. */
export async function removeFilesOf(model: string, keep: readonly string[] = []): Promise<void> {
  const goes = ({ record }: Entry) => record.model === model && ![model, ...keep].includes(record.url);
  await removeEntries((await allEntries()).filter(goes));
}

/** Removes all that is stored for `url`, readable or not. */
export async function removeUrl(url: string): Promise<void> {
  await removeEntries(await entriesOf(url, await oldEntries()));
  const format = await folderAt(FORMAT_2).catch(ifGone);
  if (format) await remove(format, await sha256(url));
}
