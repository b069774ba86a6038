// Checks a file's SHA-256 in the same pass that loads it. Imported only when a hash is to be checked.
import { createSHA256, type IHasher } from 'hash-wasm';
import { until } from '../async/abort.js';
import { breathe, taskIsLong } from '../async/pace.js';
import { TensorFerryError } from '../errors.js';
import { memorySource } from '../source/memory.js';
import type { ByteSource, Cursor } from '../source/source.js';

const CATCH_UP_BYTES = 2 ** 21;

/** A file and its hash so far. As a source, it hashes whatever is read that continues what was read before. */
export class HashedSource implements ByteSource {
  /** How many of the file's first bytes have been hashed. */
  position = 0;
  #actual: string | undefined;
  /** Resolves when whoever carries the hash on has stopped. */
  #leading: Promise<void> | undefined;
  /** Bytes that were read only for the hash, and that the next calls are likely to want. */
  #kept: { start: number; bytes: Uint8Array } | undefined;

  static async create(inner: ByteSource, expected: string): Promise<HashedSource> {
    return new HashedSource(inner, expected.toLowerCase(), await createSHA256());
  }

  private constructor(
    readonly inner: ByteSource,
    readonly expected: string,
    private readonly hasher: IHasher,
  ) {}

  get name() {
    return this.inner.name;
  }
  get size() {
    return this.inner.size;
  }
  get seekable() {
    return this.inner.seekable;
  }
  get remote() {
    return this.inner.remote;
  }
  accept = (dataStart: number) => this.inner.accept(dataStart);
  settled = async () => this.inner.settled?.();
  reject = async () => this.inner.reject?.();
  close = () => this.inner.close();

  open(offset: number, end: number, signal: AbortSignal): Cursor {
    const cursor = this.inner.open(offset, end, signal);
    return {
      close: () => cursor.close(),
      read: async (slab, length, atLeast) => {
        const bytes = await cursor.read(slab, length, atLeast);
        this.feed(offset, bytes);
        offset += bytes.length;
        return bytes;
      },
    };
  }

  /** Hashes those of the bytes at `offset` that come next, if any do. */
  feed(offset: number, bytes: Uint8Array): void {
    if (offset > this.position || offset + bytes.length <= this.position) return;
    const fresh = bytes.subarray(this.position - offset);
    this.hasher.update(fresh);
    if (this.#kept) {
      const { start, bytes: kept } = this.#kept;
      const overlap = fresh.subarray(
        Math.max(start - this.position, 0),
        Math.max(start + kept.length - this.position, 0),
      );
      if (overlap.length) kept.set(overlap, Math.max(this.position - start, 0));
    }
    this.position += fresh.length;
  }

  /** Holds on to `length` bytes from `start` on as they are hashed, in place of any held before. */
  keep(start: number, length: number): void {
    this.#kept = length > 0 && start >= this.position ? { start, bytes: new Uint8Array(length) } : undefined;
  }

  /** A cursor over kept bytes, if they hold the range. They are let go once their end has been asked for. */
  openKept(from: number, to: number, signal: AbortSignal): Cursor | undefined {
    if (!this.#kept || this.#actual !== this.expected) return undefined;
    const { start, bytes } = this.#kept;
    if (from < start) return undefined;
    if (to >= start + bytes.length) this.#kept = undefined;
    return to <= start + bytes.length
      ? memorySource(bytes).open(from - start, to - start, signal)
      : undefined;
  }

  /** Claims the right to carry the hash on while others wait, and gives the way to release it; undefined if it is taken. */
  lead(): (() => void) | undefined {
    if (this.#leading) return undefined;
    let ended = () => {};
    this.#leading = new Promise((resolve) => (ended = resolve));
    return () => {
      this.#leading = undefined;
      ended();
    };
  }

  /** Whether the whole file has been hashed. Throws if it was not the expected one. */
  isVerified(): boolean {
    if (this.#actual === undefined || this.#actual === this.expected) return this.#actual !== undefined;
    const message = `The SHA-256 of ${JSON.stringify(this.name)} is ${this.#actual}, not ${this.expected}. The file is damaged or is another one: download it again.`;
    throw new TensorFerryError('INTEGRITY', message, { file: this.name });
  }

  /** Reads what nobody else is about to read of the file, and throws unless the hash is the expected one. */
  async verify(signal: AbortSignal): Promise<void> {
    const isComplete = () => this.#actual !== undefined || this.position === this.size;
    while (this.#leading && !isComplete()) await until(signal, this.#leading);
    if (!isComplete()) await this.#catchUp(signal);
    this.#actual ??= this.hasher.digest('hex');
    if (this.#actual !== this.expected) await this.inner.reject?.();
    this.isVerified();
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    const release = this.lead();
    const cursor = this.open(this.position, Infinity, signal);
    const slab = { buffer: new ArrayBuffer(0) };
    try {
      while ((await cursor.read(slab, CATCH_UP_BYTES)).length === CATCH_UP_BYTES)
        if (taskIsLong()) await breathe();
      this.#actual ??= this.hasher.digest('hex');
    } finally {
      cursor.close();
      release?.();
    }
  }
}
