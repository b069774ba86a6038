import { closedError } from './failures.js';
import type { ByteSource, Cursor, Slab } from './source.js';

/** A forward pass that can outlive the cursor that started it. */
export interface Flow {
  /** The first offset that can still be read. */
  readonly position: number;
  /** As `Cursor.read`, from `start`, into the front of the slab. */
  read(slab: Slab, start: number, length: number, atLeast: number): Promise<Uint8Array>;
  /** Makes a pending read reject promptly. */
  close(): void;
}

function joined(first: Uint8Array, second: Uint8Array, capacity: number): Uint8Array {
  const both = new Uint8Array(capacity);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/**
 * Cursors for a source whose bytes come as streams. While it is not `seekable`, each cursor leaves its flow
 * parked for the next, and the bytes read before `accept` are kept. Kept bytes outlast `close`.
 */
export abstract class FlowSource implements ByteSource {
  size: number | undefined;
  seekable = true;
  remote = false;
  /** Keeps the bytes read before `accept` even when `seekable`. */
  keepsHeader = false;
  accepted = false;
  #parked: Flow | undefined;
  #flows = new Set<Flow>();
  #closed = false;
  #kept: Uint8Array = new Uint8Array();
  #keptStart = 0;
  #keptEnd = 0;

  constructor(readonly name: string) {}

  protected abstract startFlow(start: number, end: number): Flow;

  open(position: number, end: number, signal: AbortSignal): Cursor {
    let flow: Flow | undefined;
    let busy = false;
    let closed = false;
    const close = () => {
      closed = true;
      signal.removeEventListener('abort', close);
      const reusable = flow && !(this.seekable || busy || signal.aborted) && flow.position !== this.size;
      if (reusable) this.park(flow);
      else this.#end(flow);
      flow = undefined;
    };
    const checkOpen = () => {
      signal.throwIfAborted();
      if (closed || this.#closed) throw closedError(this.name);
    };
    const pull = async (slab: Slab, start: number, length: number, atLeast: number) => {
      checkOpen();
      flow ??= this.#takeFlow(start, end);
      signal.addEventListener('abort', close);
      busy = true;
      const bytes = await flow.read(slab, start, length, atLeast).finally(checkOpen);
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
        if (!this.accepted && (this.keepsHeader || !this.seekable) && from === this.#keptEnd)
          this.#keep(bytes);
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
    this.#closed = true;
    this.park();
    for (const flow of this.#flows) this.#end(flow);
  }

  /** Leaves `flow` for the next cursor, and ends the one that was waiting. */
  protected park(flow?: Flow): void {
    this.#end(this.#parked);
    this.#parked = flow;
  }

  #takeFlow(start: number, end: number): Flow {
    const parked = this.#parked;
    if (parked && parked.position <= start) {
      this.#parked = undefined;
      return parked;
    }
    const flow = this.startFlow(start, end);
    this.#flows.add(flow);
    this.park();
    return flow;
  }

  #end(flow: Flow | undefined): void {
    if (flow && this.#flows.delete(flow)) flow.close();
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
