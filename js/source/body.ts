import { invalidArgument } from '../errors.js';
import type { Slab } from './source.js';

const SKIP_BYTES = 1 << 18;

/** Grows a slab that is too small, or replaces one that a failed BYOB read took away. */
export function reserve(slab: Slab, length: number): void {
  if (slab.buffer.byteLength < length) slab.buffer = new ArrayBuffer(length);
}

/** A view of any buffer or view, from any realm; undefined for other values. */
export function toBytes(data: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return /ArrayBuffer]$/.test({}.toString.call(data)) ? new Uint8Array(data as ArrayBuffer) : undefined;
}

/** Chromium collects a `File`'s stream in the middle of a read unless something holds it, and never answers. */
const reading = new Set<Body>();

/** A stream of a file's bytes from `position` on, read into slabs. */
export class Body {
  /** Whether to read straight into the slab. That is faster, but a failure then takes the slab with it. */
  direct = false;
  /** Whether a direct read waits for all that is needed. That is faster again, but shows no progress meanwhile. */
  patient = false;
  /** Sees every byte as it arrives, skipped ones too. */
  onBytes: ((offset: number, bytes: Uint8Array) => void) | undefined;
  #reader: ReadableStreamDefaultReader | ReadableStreamBYOBReader;
  #byob: boolean | undefined;
  #rest: Uint8Array = new Uint8Array();
  #closed = false;

  constructor(
    readonly stream: ReadableStream,
    public position: number,
  ) {
    this.#reader = stream.getReader();
  }

  /**
   * Brings the file's bytes from `start` on to the front of the slab, skipping up to there. Those before
   * `position` must be in it already. Returns false if the stream ends first, and throws if it fails or is closed.
   */
  async fill(slab: Slab, start: number, length: number, atLeast: number): Promise<boolean> {
    reserve(slab, Math.max(length, Math.min(start - this.position, SKIP_BYTES)));
    while (this.position < start + atLeast) {
      const filled = this.position - start;
      const room = filled < 0 ? Math.min(-filled, slab.buffer.byteLength) : length - filled;
      reading.add(this);
      const at = Math.max(filled, 0);
      const needed = this.patient ? atLeast - filled : 1;
      const count = await this.#take(slab, at, room, Math.min(needed, room)).finally(() =>
        reading.delete(this),
      );
      if (this.#closed) throw new Error('closed');
      if (!count) return false;
      this.onBytes?.(this.position, new Uint8Array(slab.buffer, at, count));
      this.position += count;
    }
    return true;
  }

  /** Some of the next bytes, which stay unread; none at the end. Only before the first direct read. */
  async peek(): Promise<Uint8Array> {
    while (!this.#rest.length) {
      const { value, done } = await (this.#reader as ReadableStreamDefaultReader).read();
      if (done) break;
      const bytes = toBytes(value);
      if (!bytes) throw invalidArgument('The stream must deliver bytes, such as Uint8Array chunks.');
      this.#rest = bytes;
    }
    return this.#rest;
  }

  /** As `Cursor.read`, from `start`. A result shorter than `atLeast` means that the stream has ended. */
  async read(slab: Slab, start: number, length: number, atLeast: number): Promise<Uint8Array> {
    await this.fill(slab, start, length, atLeast);
    return new Uint8Array(slab.buffer, 0, Math.max(this.position - start, 0));
  }

  close = (): void => {
    this.#closed = true;
    this.#reader.cancel().catch(() => {});
  };

  async #take(slab: Slab, offset: number, room: number, min: number): Promise<number> {
    while (!this.#rest.length) {
      if (this.direct) this.#byob ??= this.#switchToByob();
      if (this.#byob) {
        const reader = this.#reader as ReadableStreamBYOBReader;
        const { value } = await reader.read(new Uint8Array(slab.buffer, offset, room), { min });
        if (!value) throw new Error('closed');
        slab.buffer = value.buffer;
        return value.length;
      }
      if (!(await this.peek()).length) return 0;
    }
    const bytes = this.#rest.subarray(0, room);
    new Uint8Array(slab.buffer).set(bytes, offset);
    this.#rest = this.#rest.subarray(room);
    return bytes.length;
  }

  #switchToByob(): boolean {
    this.#reader.releaseLock();
    try {
      this.#reader = this.stream.getReader({ mode: 'byob' });
      return true;
    } catch {
      this.#reader = this.stream.getReader();
      return false;
    }
  }
}
