// Decides whether a stored file may stand in for the one on the server.
import { TensorFerryError } from '../errors.js';
import { refused } from '../source/failures.js';
import { HttpSource } from '../source/http.js';
import type { HttpSettings } from '../source/options.js';
import { fileName } from '../source/url.js';
import { sameVersion } from '../source/version.js';
import { Blocks } from './blocks.js';
import { BLOCK_BYTES, deleteFiles, type EntryRecord, findVersion, HEAD_BYTES, sha256 } from './store.js';

/** How long a silent server may keep a stored file from opening, for each of two attempts. */
const CHECK_TIMEOUT = 3000;

/** What the files of one model share. */
export interface CachedModel {
  url: string;
  settings: HttpSettings;
  onFailure(error: unknown): void;
  /** Whether the first check was answered. If so, the others get every retry; if not, they are left out. */
  online?: boolean;
  /** Headers are stored one file at a time, which bounds the memory that many shards take. */
  storingHeaders: Promise<unknown>;
}

export interface Found {
  blocks: Blocks;
  /** Whether the file can be read at any offset; undefined when that is not known yet. */
  seekable: boolean | undefined;
}

export async function hashAt(source: HttpSource, start: number, signal: AbortSignal): Promise<string> {
  const cursor = source.open(start, start + HEAD_BYTES, signal);
  return sha256(await cursor.read({ buffer: new ArrayBuffer(0) }, HEAD_BYTES).finally(cursor.close));
}

/** The stored version of `url`, unless the server says that the file has changed. */
export async function lookUp(url: URL, model: CachedModel, signal: AbortSignal): Promise<Found | undefined> {
  const stored = await findVersion(url.href);
  const blocks = stored && (await Blocks.open(stored, model.onFailure).catch(model.onFailure));
  if (!blocks) return undefined;
  const { record } = stored;
  const { settings, online } = model;
  const brief = { retries: 0, stallTimeout: Math.min(settings.stallTimeout, CHECK_TIMEOUT) };
  const probe = new HttpSource(url, online ? settings : { ...settings, ...brief });
  const current =
    online === false ? undefined : await isCurrent(blocks, probe, signal).finally(() => probe.close());
  model.online ??= current !== undefined;
  if (current === undefined && !record.head) throw refused(fileName(url), 404);
  // The old shards must not be paired with the new index when the model is next opened offline.
  if (current === false && url.href === model.url) await deleteFiles(model.url).catch(model.onFailure);
  // Unchecked, a part of a file is used only if replies can be matched with it later.
  if (!(current ?? (blocks.complete || hasValidator(record)))) return undefined;
  return { blocks, seekable: blocks.complete || (current && probe.seekable) };
}

const hasValidator = (record: EntryRecord) => !!(record.etag || record.modified);

/** Undefined when the server does not answer with the file. */
async function isCurrent(
  blocks: Blocks,
  probe: HttpSource,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const { record } = blocks.version;
  try {
    const head = await hashAt(probe, 0, signal);
    const { version = {}, size = record.size } = probe;
    // A captive portal.
    if (version.html && !record.html && record.head) return undefined;
    const same = sameVersion(version, record);
    if (head !== record.head || size !== (record.size ?? size) || same === false) return false;
    if (same || !probe.seekable || (await endsAlike(blocks, probe, signal))) return true;
    // The new version would be given the same folder.
    await blocks.discard();
    return false;
  } catch (error) {
    if (error instanceof TensorFerryError && error.code === 'NETWORK') return undefined;
    throw error;
  }
}

/** Compares the last stored bytes with the server's. Two trainings of one model differ there, but not in the header. */
async function endsAlike(blocks: Blocks, probe: HttpSource, signal: AbortSignal): Promise<boolean> {
  const slab = { buffer: new ArrayBuffer(0) };
  for (const index of blocks.indexes.reverse()) {
    const length = await blocks.read(index, slab);
    if (length < HEAD_BYTES) continue;
    const offset = length - HEAD_BYTES;
    const stored = await sha256(new Uint8Array(slab.buffer, offset, HEAD_BYTES));
    return stored === (await hashAt(probe, index * BLOCK_BYTES + offset, signal));
  }
  return (blocks.version.record.size ?? Infinity) <= HEAD_BYTES;
}
