import { Operation } from '../async/operation.js';
import { type ErrorCode, TensorFerryError } from '../errors.js';
import { closedError } from '../source/failures.js';
import { HttpSource } from '../source/http.js';
import type { ByteSource, Cursor } from '../source/source.js';
import { BlockCursor, PADDING_BYTES, readBlock } from './block-cursor.js';
import { Blocks, partOf } from './blocks.js';
import { type CachedModel, hashAt, lookUp } from './lookup.js';
import { BLOCK_BYTES, createVersion, findVersion } from './store.js';

/** A remote file, read from storage where it is there and stored where it is not. */
export class CachedSource implements ByteSource {
  readonly name: string;
  readonly remote = true;
  readonly #model: CachedModel;
  readonly #http: HttpSource;
  readonly #cursors = new Set<Cursor>();
  #blocks: Blocks | undefined;
  #seekable: boolean | undefined;
  /** How far the file was read, without a gap, before `accept`. */
  #headerRead = 0;
  /** Set by `accept`. */
  #dataStart: number | undefined;
  #lookedUp = false;
  #headerStored = false;
  #preparing: Promise<unknown> = Promise.resolve();

  constructor(url: URL, model: CachedModel) {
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

  open(position: number, end: number, callerSignal: AbortSignal): Cursor {
    const pass = new Operation();
    const { signal } = pass;
    let inner: Cursor | undefined;
    const cursor: Cursor = {
      read: async (slab, length, atLeast) => {
        callerSignal.throwIfAborted();
        signal.throwIfAborted();
        callerSignal.addEventListener('abort', cursor.close);
        try {
          if (!inner) await pass.until(this.#prepare(signal));
          inner ??= this.#innerCursor(position, end, signal);
          const bytes = await pass.until(inner.read(slab, length, atLeast));
          const inHeader = this.#dataStart === undefined && position <= this.#headerRead;
          position += bytes.length;
          if (inHeader) this.#headerRead = Math.max(this.#headerRead, position);
          return bytes;
        } catch (error) {
          if (error instanceof TensorFerryError) await this.#noteAbsence(error.code);
          throw error;
        }
      },
      close: () => {
        callerSignal.removeEventListener('abort', cursor.close);
        this.#cursors.delete(cursor);
        // Closed before the abort, a forward-only reply is parked for the next cursor.
        if (!callerSignal.aborted) inner?.close();
        pass.fail(callerSignal.aborted ? callerSignal.reason : closedError(this.name));
        inner?.close();
      },
    };
    this.#cursors.add(cursor);
    return cursor;
  }

  accept(dataStart: number): void {
    this.#dataStart ??= dataStart;
    if (!this.#lookedUp) return;
    // No signal stops this: `close` ends its requests, and what is in memory by then is still stored.
    const store = () => this.#prepare(new AbortController().signal).catch(() => {});
    this.#model.storingHeaders = this.#model.storingHeaders.then(store);
  }

  /** Blocks are stored before they are delivered, so only headers can be waiting: those of the whole model. */
  async settled(): Promise<void> {
    await this.#model.storingHeaders;
  }

  async reject(): Promise<void> {
    await this.settled();
    const blocks = this.#blocks;
    this.#blocks = this.#seekable = undefined;
    await blocks?.discard();
    if (this.#dataStart === undefined) await this.#noteAbsence('NOT_FOUND');
  }

  close(): void {
    for (const cursor of this.#cursors) cursor.close();
    this.#http.close();
  }

  #innerCursor(start: number, end: number, signal: AbortSignal): Cursor {
    const blocks = this.#blocks;
    const forHeader = this.#dataStart === undefined;
    // A header that is not stored is read as asked, so that opening a model does not cost a whole block.
    if (!blocks || (forHeader && !blocks.has(0) && !blocks.has(partOf(0)))) {
      return this.#http.open(start, end, signal);
    }
    const hasNeighbours = () => this.#cursors.size > 1;
    return new BlockCursor({ blocks, remote: this.#http, forHeader, hasNeighbours }, start, end, signal);
  }

  /** Takes the steps that are due. Callers take turns, so that one whose signal aborts fails alone. */
  #prepare(signal: AbortSignal): Promise<void> {
    const prepared = this.#preparing.then(async () => {
      if (!this.#lookedUp) await this.#lookUp(signal);
      this.#lookedUp = true;
      if (this.#dataStart === undefined || this.#headerStored) return;
      this.#blocks ??= await this.#createEntry(signal);
      this.#http.accept(this.#blocks ? await this.#storeHeader(this.#blocks, signal) : this.#dataStart);
      this.#headerStored = true;
    });
    this.#preparing = prepared.catch(() => {});
    return prepared;
  }

  async #lookUp(signal: AbortSignal): Promise<void> {
    const found = await lookUp(this.#http.url, this.#model, signal);
    if (!found) return;
    this.#blocks = found.blocks;
    this.#seekable = found.seekable;
    this.#http.version = found.blocks.version.record;
    this.#http.size = found.blocks.version.record.size;
  }

  async #createEntry(signal: AbortSignal): Promise<Blocks | undefined> {
    const http = this.#http;
    const { url: model, onFailure } = this.#model;
    const head = await hashAt(http, 0, signal);
    const record = { url: http.url.href, model, ...http.version, size: http.size, head };
    // A file with no header is accepted unseen, and may be an error page.
    if (!this.#headerRead && record.html) return undefined;
    try {
      return await Blocks.open(await createVersion(record), onFailure);
    } catch (error) {
      onFailure(error);
      return undefined;
    }
  }

  /** Stores what reading the data would not come by, and gives the offset of the first block that is left. */
  async #storeHeader(blocks: Blocks, signal: AbortSignal): Promise<number> {
    const remote = this.#http;
    const read = this.#headerRead;
    if (!read) return 0;
    const reach = Math.max(read, this.#dataStart ?? 0) + PADDING_BYTES;
    // The file may be nothing but a header, as an index or the first shard of a split is.
    const mayBeAll = (remote.size ?? 0) <= reach;
    const count = mayBeAll ? Math.ceil((remote.size ?? read) / BLOCK_BYTES) : Math.floor(reach / BLOCK_BYTES);
    const file = { blocks, remote, forHeader: false, hasNeighbours: () => false };
    const cursor = new BlockCursor(file, 0, count * BLOCK_BYTES, signal);
    try {
      const missing = Array.from({ length: count }).some((_, index) => !blocks.has(index));
      for (let index = 0; missing && index < count; index++) await cursor.load(index);
    } finally {
      cursor.close();
    }
    const start = count * BLOCK_BYTES;
    if (start < read && !blocks.has(count) && !blocks.has(partOf(count))) {
      const rest = remote.open(start, read, signal);
      const slab = { buffer: new ArrayBuffer(0) };
      await blocks.write(partOf(count), slab, await readBlock(blocks, rest, slab).finally(rest.close));
    }
    return start;
  }

  /** Remembers that an optional file is not there, so that the model opens the same way offline. */
  async #noteAbsence(code: ErrorCode): Promise<void> {
    const { url: model, onFailure, online } = this.#model;
    const url = this.#http.url.href;
    if (url === model || online === false) return;
    // Object stores answer 403 for a missing file, but that is no reason to drop one that is stored.
    const absent = code === 'NOT_FOUND' || (code === 'HTTP' && !(await findVersion(url)));
    if (absent) await createVersion({ url, model }).catch(onFailure);
  }
}
