import { TensorFerryError } from '../errors.js';
import { closedError, refused } from '../source/failures.js';
import { HttpSource, sameVersion } from '../source/http.js';
import type { HttpSettings } from '../source/options.js';
import type { ByteSource, Cursor } from '../source/source.js';
import { BlockCursor, TAIL_BYTES } from './block-cursor.js';
import { Blocks } from './blocks.js';
import { BLOCK_BYTES, createVersion, type EntryRecord, findVersion, sha256 } from './store.js';

const HEAD_BYTES = 1 << 14;
/** How long a silent server may keep a stored file from opening. */
const CHECK_TIMEOUT = 5000;

/** What the files of one model share. */
interface Model {
  url: string;
  settings: HttpSettings;
  onFailure(error: unknown): void;
  /** Headers are stored one file at a time, which bounds the memory that many shards take. */
  storingHeaders: Promise<unknown>;
}

/** Opens the files of the model at `url` through the cache, or without it where there is no storage. */
export async function cachingOpener(
  url: URL,
  settings: HttpSettings,
  onWarning?: (message: string) => void,
): Promise<(file: URL) => ByteSource> {
  const warn = (why: string) => {
    onWarning?.(`The model is loaded without being cached: ${why}.`);
    onWarning = undefined;
  };
  const onFailure = (error: unknown) => {
    const { name } = error as Error;
    warn(
      name === 'QuotaExceededError'
        ? 'storage is full. Free some with deleteCache()'
        : `storage failed (${name})`,
    );
  };
  const canWrite = globalThis.FileSystemFileHandle && 'createWritable' in FileSystemFileHandle.prototype;
  if (!canWrite || !(await navigator.storage?.getDirectory?.().catch(() => undefined))) {
    warn('there is no writable origin private file system here');
    return (file) => new HttpSource(file, settings);
  }
  const model = { url: url.href, settings, onFailure, storingHeaders: Promise.resolve() };
  return (file) => new CachedSource(file, model);
}

/** Rejects as soon as `signal` aborts, even if `work` takes longer to notice. */
function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}

async function hashOfHead(source: HttpSource, signal: AbortSignal): Promise<string> {
  const cursor = source.open(0, HEAD_BYTES, signal);
  return sha256(await cursor.read({ buffer: new ArrayBuffer(0) }, HEAD_BYTES).finally(cursor.close));
}

const hasCode = (error: unknown, code: string) => error instanceof TensorFerryError && error.code === code;

/** A remote file, read from storage where it is there and stored where it is not. */
class CachedSource implements ByteSource {
  readonly name: string;
  readonly remote = true;
  readonly #url: string;
  readonly #model: Model;
  readonly #http: HttpSource;
  readonly #cursors = new Set<Cursor>();
  #blocks: Blocks | undefined;
  #seekable: boolean | undefined;
  /** How far the header reaches or has been read. */
  #headerEnd = 0;
  #accepted = false;
  #lookedUp = false;
  #headerStored = false;
  #preparing: Promise<unknown> = Promise.resolve();
  #background: Promise<unknown> | undefined;

  constructor(url: URL, model: Model) {
    this.#url = url.href;
    this.#model = model;
    this.#http = new HttpSource(url, model.settings);
    this.#http.keepsHeader = true;
    this.name = this.#http.name;
  }

  get size(): number | undefined {
    return this.#http.size;
  }

  get seekable(): boolean {
    return this.#seekable ?? this.#http.seekable;
  }

  open(start: number, end: number, callerSignal: AbortSignal): Cursor {
    const abort = new AbortController();
    const { signal } = abort;
    let inner: Cursor | undefined;
    const onAbort = () => cursor.close();
    const cursor: Cursor = {
      read: async (slab, length, atLeast) => {
        callerSignal.throwIfAborted();
        signal.throwIfAborted();
        callerSignal.addEventListener('abort', onAbort);
        try {
          if (!inner) await abortable(this.#prepare(signal), signal);
          inner ??= this.#innerCursor(start, end, signal);
          const bytes = await abortable(inner.read(slab, length, atLeast), signal);
          start += bytes.length;
          if (!this.#accepted) this.#headerEnd = Math.max(this.#headerEnd, start);
          return bytes;
        } catch (error) {
          if (hasCode(error, 'NOT_FOUND')) await this.#noteAbsence();
          throw error;
        }
      },
      close: () => {
        callerSignal.removeEventListener('abort', onAbort);
        this.#cursors.delete(cursor);
        // Closed before the abort, a forward-only reply is parked for the next cursor.
        if (!callerSignal.aborted) inner?.close();
        abort.abort(callerSignal.aborted ? callerSignal.reason : closedError(this.name));
        inner?.close();
      },
    };
    this.#cursors.add(cursor);
    return cursor;
  }

  accept(dataStart: number): void {
    this.#accepted = true;
    this.#headerEnd = Math.max(this.#headerEnd, dataStart);
    if (!this.#lookedUp) return;
    // No signal stops this: `close` ends its requests, and what is in memory by then is still stored.
    const store = () => this.#prepare(new AbortController().signal).catch(() => {});
    this.#background = this.#model.storingHeaders = this.#model.storingHeaders.then(store);
  }

  async settled(): Promise<void> {
    await this.#background;
    await this.#blocks?.settled();
  }

  async reject(): Promise<void> {
    await this.#background;
    await this.#blocks?.discard();
  }

  close(): void {
    for (const cursor of this.#cursors) cursor.close();
    this.#http.close();
  }

  #innerCursor(start: number, end: number, signal: AbortSignal): Cursor {
    // A header that is not stored is read as asked, so that opening a model does not cost a whole block.
    if (!this.#blocks || !(this.#accepted || this.#blocks.has(0))) return this.#http.open(start, end, signal);
    return new BlockCursor(this.#blocks, this.#http, start, end, signal, () => this.#cursors.size > 1);
  }

  /** Takes the steps that are due. Callers take turns, so that one whose signal aborts fails alone. */
  #prepare(signal: AbortSignal): Promise<void> {
    const prepared = this.#preparing.then(async () => {
      if (!this.#lookedUp) await this.#lookUp(signal);
      this.#lookedUp = true;
      if (!this.#accepted || this.#headerStored) return;
      await this.#storeHeader(signal);
      this.#headerStored = true;
    });
    this.#preparing = prepared.catch(() => {});
    return prepared;
  }

  /** Takes up the stored version, unless the server says that the file has changed. */
  async #lookUp(signal: AbortSignal): Promise<void> {
    const stored = await findVersion(this.#url);
    if (!stored) return;
    const { record } = stored;
    const [current, blocks] = await Promise.all([
      this.#isCurrent(record, signal),
      this.#orWarn(Blocks.open(stored, this.#model.onFailure)),
    ]);
    if (current === undefined && !record.head) throw refused(this.name, 404);
    // Unchecked, a part of a file is used only if replies can be matched with it later.
    if (!blocks || !(current ?? (blocks.complete || record.etag || record.modified))) return;
    if (blocks.complete) this.#seekable = true;
    this.#blocks = blocks;
    this.#http.version = record;
    this.#http.size = record.size;
    if (blocks.has(0)) this.#http.accept(0);
  }

  /** Undefined when the server cannot be reached. It gets one short chance, so that opening offline is quick. */
  async #isCurrent(record: EntryRecord, signal: AbortSignal): Promise<boolean | undefined> {
    const { settings } = this.#model;
    const stallTimeout = Math.min(settings.stallTimeout, CHECK_TIMEOUT);
    const probe = new HttpSource(this.#http.url, { ...settings, retries: 0, stallTimeout });
    try {
      const head = await hashOfHead(probe, signal);
      const { version = {}, size = record.size } = probe;
      if (version.html && !record.html && record.head) return undefined;
      this.#seekable = probe.seekable;
      return head === record.head && size === (record.size ?? size) && sameVersion(version, record) !== false;
    } catch (error) {
      if (hasCode(error, 'NETWORK')) return undefined;
      throw error;
    } finally {
      probe.close();
    }
  }

  /** Creates the entry, and stores the blocks that reading the data would not come by. */
  async #storeHeader(signal: AbortSignal): Promise<void> {
    const http = this.#http;
    if (!this.#blocks) {
      const head = await hashOfHead(http, signal);
      const record = { url: this.#url, model: this.#model.url, ...http.version, size: http.size, head };
      const create = async () => Blocks.open(await createVersion(record), this.#model.onFailure);
      // A file with no header is accepted unseen, and may be an error page.
      if (this.#headerEnd || !record.html) this.#blocks = await this.#orWarn(create());
    }
    http.accept(0);
    const blocks = this.#blocks;
    if (!blocks) return;
    const mayBeAll = (http.size ?? 0) - this.#headerEnd < TAIL_BYTES;
    const end = mayBeAll ? (http.size ?? this.#headerEnd) : this.#headerEnd - (this.#headerEnd % BLOCK_BYTES);
    for (let index = 0; index * BLOCK_BYTES < end; index++) {
      if (blocks.has(index)) continue;
      const cursor = new BlockCursor(blocks, http, 0, (index + 1) * BLOCK_BYTES, signal, () => false);
      await cursor.load(index).finally(() => cursor.close());
    }
  }

  /** Remembers that an optional file is not there, so that the model opens the same way offline. */
  async #noteAbsence(): Promise<void> {
    const { url: model } = this.#model;
    if (this.#url !== model) await this.#orWarn(createVersion({ url: this.#url, model }));
  }

  async #orWarn<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => void this.#model.onFailure(error));
  }
}
