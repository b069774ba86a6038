import type { Slab } from '../source/source.js';
import { ask } from './disk/client.js';
import type { Answer, Task } from './disk/service.js';
import {
  addCopy,
  change,
  type Entry,
  type EntryRecord,
  removeEntries,
  saveEntry,
  updateEntry,
} from './entries.js';
import { type Range, RangeSet } from './ranges.js';
import { SHORT_WRITE_BYTES, startWrite, takeBuffer, WRITE_BYTES } from './write-buffers.js';

/** After this long, another tab may well have stored more. */
const FRESH_MILLISECONDS = 250;

/** Told the name of a storage error. */
export type OnFailure = (failure: string) => void;

/** The stored bytes of one version of one file. Storage faults never throw: the bytes are just not there. */
export class Copy {
  /** What can be read, counting writes that are under way: the disk answers in order. */
  stored = new RangeSet();
  /** False after a failed write, and once the copy has been deleted. */
  writable = true;
  /** Resolves when the latest `refresh` has ended. */
  refreshed: Promise<void> = Promise.resolve();
  #refreshedAt = 0;
  /** Undefined if it could not be made. */
  #entry: Promise<Entry | undefined>;
  readonly #writing = new Set<Range>();
  /** Bytes that their reader is still using, with their offsets. */
  readonly #promised = new Map<Uint8Array, number>();
  #lastWrite: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly record: EntryRecord,
    entry: Promise<Entry>,
    readonly onFailure: OnFailure,
  ) {
    this.#entry = entry.catch(({ name }) => this.#stopWriting(name));
    this.refresh();
  }

  static open(entry: Entry, onFailure: OnFailure): Copy {
    return new Copy(entry.record, Promise.resolve(entry), onFailure);
  }

  /** `seen` are the file's entries that are known not to be of this version, and `replaced` those to remove. */
  static create(record: EntryRecord, seen: Entry[], replaced: Entry[], onFailure: OnFailure): Copy {
    const entry = change(() => removeEntries(replaced).then(() => addCopy(record, seen)));
    return new Copy(record, entry, onFailure);
  }

  get storedBytes(): number {
    return this.stored.count(0, this.record.size ?? this.stored.ranges.at(-1)?.[1] ?? 0);
  }

  get complete(): boolean {
    return this.stored.firstMissing(0) >= (this.record.size ?? Infinity);
  }

  /** Finds out what other tabs have stored or deleted. */
  refresh(): Promise<void> {
    this.#refreshedAt = performance.now();
    this.refreshed = this.#ask({ kind: 'ranges' }).then((answer) => this.#learn(answer));
    return this.refreshed;
  }

  /** Refreshes before a download, unless that would hold up one that is running. */
  async refreshIfIdle(): Promise<void> {
    if (this.#writing.size) return;
    await (performance.now() - this.#refreshedAt > FRESH_MILLISECONDS ? this.refresh() : this.refreshed);
  }

  /**
   * Reads up to `length` bytes from `start` into the slab at `at`, and gives their count. If that is less, `stored`
   * no longer has the next one. The slab is empty meanwhile, and stays so if `signal` aborts.
   */
  async read(start: number, length: number, slab: Slab, at: number, signal: AbortSignal): Promise<number> {
    const { buffer } = slab;
    slab.buffer = new ArrayBuffer(0);
    const answer = await this.#ask({ kind: 'read', start, length, buffer, at });
    const { count = 0 } = answer;
    if (count < length) this.#learn(answer);
    signal.throwIfAborted();
    slab.buffer = answer.buffer as ArrayBuffer;
    return count;
  }

  /**
   * Stores bytes in the background. They are copied at once, unless they lie in a slab whose memory can be had
   * once its reader is done with them.
   */
  write(start: number, bytes: Uint8Array, slab?: Slab): void {
    if (!this.writable) return;
    if (slab?.afterUse && slab.buffer === bytes.buffer && bytes.length >= SHORT_WRITE_BYTES) {
      this.#promised.set(bytes, start);
      slab.afterUse = () => {
        if (!this.#promised.delete(bytes) || !this.writable) return;
        slab.buffer = takeBuffer(bytes.buffer.byteLength);
        this.#send(start, bytes);
      };
      return;
    }
    for (let at = 0; at < bytes.length; at += WRITE_BYTES) {
      const piece = bytes.subarray(at, at + WRITE_BYTES);
      const own = new Uint8Array(takeBuffer(piece.length), 0, piece.length);
      own.set(piece);
      this.#send(start + at, own);
    }
  }

  /** Resolves once all that was written so far is stored, or has failed. */
  async settled(): Promise<void> {
    this.#copyPromised();
    await this.#entry;
    await this.#lastWrite;
  }

  /** Changes the record, and gives a copy from format 1 the folder that its blocks move to. */
  update(changes: Partial<EntryRecord>): void {
    Object.assign(this.record, changes);
    // Without room for the folder, the blocks stay where they are.
    this.#change((entry) => updateEntry(Object.assign(entry, { record: this.record }))).catch(() => {});
  }

  /** Tries writing again after a failure or a deletion. */
  async revive(): Promise<void> {
    await this.settled();
    const entry = await this.#entry;
    this.close();
    this.writable = true;
    const revived = change(async () =>
      entry ? saveEntry(entry).then(() => entry) : addCopy(this.record, []),
    );
    this.#entry = revived.catch(({ name }) => this.#stopWriting(name) ?? entry);
    await this.refresh();
  }

  async discard(): Promise<void> {
    this.writable = false;
    await this.#change((entry) => removeEntries([entry])).catch(({ name }) => this.onFailure(name));
    this.close();
  }

  /** Lets the disk service forget the copy's index, after the writes that are under way. */
  close(): void {
    this.#copyPromised();
    this.#ask({ kind: 'close' });
  }

  /** Gives the bytes' whole buffer away. */
  #send(start: number, { buffer, byteOffset: at, length }: Uint8Array): void {
    const range: Range = [start, start + length];
    this.#writing.add(range);
    this.stored.add(...range);
    const endWrite = startWrite(length);
    const task = { kind: 'write', start, length, buffer: buffer as ArrayBuffer, at } as const;
    this.#lastWrite = this.#ask(task).then(({ buffer, failure }) => {
      this.#writing.delete(range);
      endWrite(buffer as ArrayBuffer);
      if (!failure) return;
      this.#stopWriting(failure);
      return this.refresh();
    });
  }

  /** Their reader may be paused, and must not be waited for. */
  #copyPromised(): void {
    for (const [bytes, start] of this.#promised) this.write(start, bytes);
    this.#promised.clear();
  }

  #change(work: (entry: Entry) => Promise<void>): Promise<void> {
    const made = this.#entry;
    return change(async () => {
      const entry = await made;
      if (entry) await work(entry);
    });
  }

  async #ask(task: Task): Promise<Answer> {
    const entry = await this.#entry;
    if (!entry) return { ...task, failure: 'NotFoundError' };
    return ask({ path: entry.path, oldPaths: entry.oldPaths, size: this.record.size }, task);
  }

  #learn({ ranges, failure }: Answer): void {
    if (failure) this.#stopWriting(failure);
    this.stored = new RangeSet(ranges && [...ranges, ...this.#writing]);
  }

  #stopWriting(failure: string): undefined {
    this.writable = false;
    // A copy that is not there has been deleted, which is no fault.
    if (failure !== 'NotFoundError') this.onFailure(failure);
  }
}
