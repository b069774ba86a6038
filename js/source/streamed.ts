import { onAbort } from '../async/abort.js';
import { closedError } from './failures.js';
import type { ByteSource, Cursor, Slab } from './source.js';

function joined(first: Uint8Array, second: Uint8Array, capacity: number): Uint8Array {
  const both = new Uint8Array(capacity);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/** The part of a cursor that differs between streamed sources. */
export interface Puller {
  /** As `Cursor.read`, from `start`, into the front of the slab. */
  read(slab: Slab, start: number, length: number, atLeast: number): Promise<Uint8Array>;
  /** Makes a pending read reject promptly. With `reusable`, there is none, and the stream may serve the next cursor. */
  close(reusable: boolean): void;
}

/**
 * Cursors for a source whose bytes come as streams. While it is not `seekable`, the bytes read before `accept`
 * are kept, so that the header can be read again. Kept bytes outlast `close`.
 */
export abstract class StreamedSource implements ByteSource {
  size: number | undefined;
  seekable = true;
  remote = false;
  accepted = false;
  readonly #closing = new AbortController();
  /** Aborts on `close`. */
  protected readonly closed = this.#closing.signal;
  #kept: Uint8Array = new Uint8Array();
  #keptStart = 0;
  #keptEnd = 0;

  constructor(readonly name: string) {}

  protected abstract pull(start: number, end: number): Puller;

  open(position: number, end: number, signal: AbortSignal): Cursor {
    let puller: Puller | undefined;
    let listening: (() => void)[] = [];
    let busy = false;
    let closed = false;
    const close = () => {
      closed = true;
      for (const stop of listening.splice(0)) stop();
      puller?.close(!(busy || signal.aborted || this.closed.aborted));
      puller = undefined;
    };
    const checkOpen = () => {
      signal.throwIfAborted();
      if (closed || this.closed.aborted) throw closedError(this.name);
    };
    const pull = async (slab: Slab, start: number, length: number, atLeast: number) => {
      checkOpen();
      if (!puller) {
        puller = this.pull(start, end);
        listening = [onAbort(signal, close), onAbort(this.closed, close)];
      }
      busy = true;
      const bytes = await puller.read(slab, start, length, atLeast).finally(checkOpen);
      busy = false;
      return bytes;
    };

    const read = async (slab: Slab, length: number, atLeast = length) => {
      signal.throwIfAborted();
      length = Math.min(length, Math.min(end, this.size ?? end) - position);
      if (length <= 0) return new Uint8Array();
      atLeast = Math.min(Math.max(atLeast, 1), length);
      const held = this.#held(position, length);
      let bytes = held;
      if (held.length < atLeast) {
        const from = position + held.length;
        bytes = await pull(slab, from, length - held.length, atLeast - held.length);
        if (!this.accepted && !this.seekable && from === this.#keptEnd) this.#keep(bytes);
        if (held.length) bytes = joined(held, bytes, held.length + bytes.length);
      }
      position += bytes.length;
      if (this.accepted) this.#forget(position);
      return bytes;
    };
    return { read, close };
  }

  accept(dataStart: number): void {
    this.accepted = true;
    this.#forget(dataStart);
    this.#kept = this.#kept.slice(0, this.#keptEnd - this.#keptStart);
  }

  close(): void {
    this.#closing.abort();
  }

  #held(start: number, length: number): Uint8Array {
    const end = start < this.#keptStart ? start : Math.min(start + length, this.#keptEnd);
    return this.#kept.subarray(start - this.#keptStart, end - this.#keptStart);
  }

  #keep(bytes: Uint8Array): void {
    const used = this.#keptEnd;
    this.#keptEnd += bytes.length;
    if (this.#keptEnd <= this.#kept.length) this.#kept.set(bytes, used);
    else this.#kept = joined(this.#kept.subarray(0, used), bytes, Math.max(this.#keptEnd, 2 * used));
  }

  #forget(before: number): void {
    const start = Math.min(Math.max(before, this.#keptStart), this.#keptEnd);
    this.#kept = start < this.#keptEnd ? this.#kept.subarray(start - this.#keptStart) : new Uint8Array();
    this.#keptStart = start;
  }
}
