import { onAbort } from '../async/abort.js';
import { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import { closedError } from '../source/failures.js';
import { HttpSource } from '../source/http.js';
import type { HttpSettings } from '../source/options.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import { hasValidator } from '../source/version.js';
import type { Candidates, Chooser } from './choice.js';
import { Copy, type OnFailure } from './copy.js';
import { CachedCursor, type CachedFile, PADDING_BYTES } from './cursor.js';
import { change, type Entry, type EntryRecord, removeEntries } from './entries.js';
import { RangeSet } from './ranges.js';
import { diskKeepsUp } from './write-buffers.js';

/** What the files of one model share. */
export interface Owner {
  /** The stored form of the URL that was opened. */
  readonly url: string;
  readonly settings: HttpSettings;
  readonly chooser: Chooser;
  /** Whether the model has opened. Until then nothing is stored, and nothing is dropped. */
  readonly committed: boolean;
  readonly onFailure: OnFailure;
  /** Remembers that the server answers with this status for a file. `saved` if the disk says so already. */
  noteAbsence(url: string, status: number, saved: boolean): void;
}

/** A remote file, read from storage where it is there and stored where it is not. */
export class CachedSource implements ByteSource, CachedFile {
  readonly remote = true;
  readonly name: string;
  http: HttpSource;
  copy: Copy | undefined;
  /** Whether the server has another version than those that were stored. */
  changed = false;
  closed = false;
  /** What was read in order to open the model. */
  readonly header = new RangeSet();
  #choosing: Promise<void> | undefined;
  #chosen = false;
  /** Set by `accept`. */
  #dataStart: number | undefined;
  #statedSize: number | undefined;
  /** What was fetched before it could be stored. */
  #held: [start: number, bytes: Uint8Array][] = [];
  #finishing: Promise<unknown> = Promise.resolve();
  readonly #cursors = new Set<Cursor>();

  /** `key` is the URL that the file is stored under. */
  constructor(
    readonly url: URL,
    readonly key: string,
    readonly candidates: Candidates,
    readonly owner: Owner,
  ) {
    this.http = this.#connect();
    this.name = this.http.name;
  }

  get size(): number | undefined {
    return this.http.size;
  }

  get seekable(): boolean {
    return this.copy?.complete || this.http.seekable;
  }

  get scheduler() {
    return this.http.scheduler;
  }

  get storing(): boolean {
    return this.owner.committed && this.#dataStart !== undefined && (this.copy?.writable ?? true);
  }

  /** The copy in use or, before the server has been asked, the one that is likely to be. */
  get likelyCopy(): Copy | undefined {
    if (this.#chosen) return this.copy;
    const { copies, content } = this.candidates;
    const possible = copies.filter(({ record }) => !content || (record.content ?? content) === content);
    return possible.find((copy) => copy.complete) ?? possible[0];
  }

  begin(): void {
    if (this.candidates.copies.length || this.owner.chooser.offline) this.choose().catch(() => {});
    else this.http.begin();
  }

  expectSize(size: number): void {
    this.#statedSize = size;
    this.http.expectSize(size);
    // A load is about to read the file. Its check need not wait for those of the shards before it.
    this.choose().catch(() => {});
  }

  isStored(start: number, end: number): boolean {
    return (this.likelyCopy?.stored.firstMissing(start) ?? start) >= end;
  }

  open(position: number, end: number, callerSignal: AbortSignal): Cursor {
    const pass = new Operation();
    const inner = new CachedCursor(this, position, end, pass.signal);
    let stopListening: (() => void) | undefined;
    const cursor: Cursor = {
      read: async (slab, length, atLeast) => {
        callerSignal.throwIfAborted();
        if (this.closed) throw closedError(this.name);
        stopListening ??= onAbort(callerSignal, cursor.close);
        try {
          if (!this.#chosen) await pass.until(this.choose());
          const bytes = await pass.until(inner.read(slab, length, atLeast));
          if (!this.owner.committed) this.header.add(position, inner.position);
          return bytes;
        } catch (error) {
          if (error instanceof TensorFerryError) this.#noteError(error);
          throw error;
        }
      },
      close: () => {
        stopListening?.();
        this.#cursors.delete(cursor);
        // Closed before the abort, a reply that cannot go back is left for the next cursor.
        if (!callerSignal.aborted) inner.close();
        pass.fail(callerSignal.aborted ? callerSignal.reason : closedError(this.name));
        inner.close();
      },
    };
    this.#cursors.add(cursor);
    return cursor;
  }

  accept(dataStart: number): void {
    this.#dataStart ??= dataStart;
    this.http.accept(dataStart);
    if (this.owner.committed) this.#storeHeld();
  }

  goOnline(): Promise<void> {
    return this.owner.chooser.goOnline();
  }

  async keep(start: number, bytes: Uint8Array, slab?: Slab): Promise<void> {
    if (!this.owner.committed && !this.copy) this.owner.chooser.noteNewFile(this.name);
    if (!this.owner.committed || this.#dataStart === undefined) this.#held.push([start, bytes.slice()]);
    else if (this.storing) this.#store(start, bytes, slab);
    await diskKeepsUp();
  }

  /** Stores what opening the model has read, now that this has succeeded. */
  commit(): void {
    if (this.#dataStart === undefined) this.#held = [];
    if (this.#dataStart === undefined || !this.#chosen) return;
    if (this.copy) this.#confirm(this.copy);
    this.#storeHeld();
    // No load will come by the end of a file that is all header, as the first shard of a split may be.
    const [read, { size = Infinity }] = [this.header.firstMissing(0), this];
    if (read < size && size <= Math.max(read, this.#dataStart) && size - read <= PADDING_BYTES) {
      this.#finishing = this.fill(read, size, this.owner.chooser.signal).catch(() => {});
    }
  }

  /** Has a range stored, as far as the file goes. */
  async fill(start: number, end: number, signal: AbortSignal): Promise<void> {
    if (this.copy && this.isStored(start, end)) return;
    const cursor = this.open(start, end, signal);
    const slab = { buffer: new ArrayBuffer(0) };
    try {
      while ((await cursor.read(slab, 1 << 20)).length);
    } finally {
      cursor.close();
    }
  }

  async settled(): Promise<void> {
    await this.#finishing;
    await this.copy?.settled();
    // A file without a header has proved itself only now: by its length, and by its hash if that is checked.
    if (this.copy?.complete && !this.owner.chooser.isUnchecked(this.copy)) await this.#dropOthers();
  }

  async reject(): Promise<void> {
    if (this.#dataStart === undefined) return this.#noteAbsence(404);
    const { copy, candidates } = this;
    candidates.copies = candidates.copies.filter((other) => other !== copy);
    this.copy = undefined;
    await copy?.discard();
  }

  close(): void {
    this.closed = true;
    for (const cursor of this.#cursors) cursor.close();
    this.http.close();
    for (const copy of new Set([this.copy, ...this.candidates.copies])) copy?.close();
  }

  /** Settles which copy is used, asking the server if need be. */
  choose(): Promise<void> {
    this.#choosing ??= this.owner.chooser
      .choose(this.candidates, () => this.#connect())
      .then(
        async ({ copy, http, changed = false }) => {
          await copy?.refreshed;
          if (http) this.#switchTo(http);
          Object.assign(this, { copy, changed });
          this.#chosen = true;
          if (copy && this.owner.committed) this.#confirm(copy);
        },
        (error) => {
          this.#choosing = undefined;
          throw error;
        },
      );
    return this.#choosing;
  }

  #connect(): HttpSource {
    const http = new HttpSource(this.url, this.owner.settings);
    if (this.#statedSize !== undefined) http.expectSize(this.#statedSize);
    if (this.#dataStart !== undefined) http.accept(this.#dataStart);
    return http;
  }

  #switchTo(http: HttpSource): void {
    this.http.close();
    this.http = http;
    if (this.#dataStart !== undefined) http.accept(this.#dataStart);
    if (this.closed) http.close();
  }

  /** Brings the record of a copy that is in use up to date. */
  #confirm(copy: Copy): void {
    const { record } = copy;
    const { content = record.content } = this.candidates;
    if (this.owner.chooser.isUnchecked(copy)) {
      if (record.inherited) copy.update({});
      return;
    }
    if (record.inherited || record.outdated || content !== record.content) {
      const model = content === record.content ? record.model : this.owner.url;
      copy.update({ inherited: undefined, outdated: undefined, content, model });
    }
    this.#dropOthers();
  }

  #storeHeld(): void {
    for (const [start, bytes] of this.#held.splice(0)) this.#store(start, bytes);
  }

  #store(start: number, bytes: Uint8Array, slab?: Slab): void {
    const { version, size } = this.http;
    if (!this.copy) {
      const hasHeader = this.header.ranges.length > 0;
      const { entries, content } = this.candidates;
      const record: EntryRecord = { url: this.key, model: this.owner.url, ...version, size, content };
      this.copy = Copy.create(record, entries, hasHeader ? entries : [], this.owner.onFailure);
    }
    if (size !== undefined && this.copy.record.size === undefined) this.copy.update({ size });
    this.copy.write(start, bytes, slab);
  }

  async #dropOthers(): Promise<void> {
    const { candidates } = this;
    const isOther = ({ record }: Entry) => record !== this.copy?.record;
    const others = candidates.entries.filter(isOther);
    candidates.entries = candidates.entries.filter((entry) => !isOther(entry));
    if (others.length) await change(() => removeEntries(others)).catch(() => {});
  }

  #noteError({ code, status }: TensorFerryError): void {
    if ((code === 'NOT_FOUND' || code === 'HTTP') && status) this.#noteAbsence(status);
    if (code !== 'SOURCE_CHANGED' || !this.copy || this.owner.chooser.isUnchecked(this.copy)) return;
    // Without a validator the change is noticed late, and the copy may hold bytes of both versions.
    if (hasValidator(this.copy.record)) this.copy.update({ outdated: true });
    else this.copy.discard();
  }

  /** Lets the model open the same way offline. A file that is stored outlasts the server's denying it. */
  #noteAbsence(status: number): void {
    const { entries, copies } = this.candidates;
    const saved = entries.some(({ record }) => record.absent === status);
    if (this.copy || copies.length || (this.owner.chooser.offline && !saved)) return;
    this.owner.noteAbsence(this.key, status, saved);
  }
}
