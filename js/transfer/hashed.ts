// Checks a file's SHA-256 in the same pass that loads it. Imported only when a hash is to be checked.
import { createSHA256, type IHasher } from 'hash-wasm';
import { TensorFerryError } from '../errors.js';
import type { ByteSource, Cursor } from '../source/source.js';

const CATCH_UP_BYTES = 2 ** 21;

/** Hashes whatever is read that continues what was read before. */
export class HashedSource implements ByteSource {
  /** How many of the file's first bytes have been hashed. */
  position = 0;
  #actual: string | undefined;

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
        if (offset <= this.position && offset + bytes.length > this.position) {
          this.hasher.update(bytes.subarray(this.position - offset));
          this.position = offset + bytes.length;
        }
        offset += bytes.length;
        return bytes;
      },
    };
  }

  /** Whether the whole file has been hashed. Throws if it was not the expected one. */
  isVerified(): boolean {
    if (this.#actual === undefined || this.#actual === this.expected) return this.#actual !== undefined;
    const message = `The SHA-256 of ${JSON.stringify(this.name)} is ${this.#actual}, not ${this.expected}. The file is damaged or is another one: download it again.`;
    throw new TensorFerryError('INTEGRITY', message, { file: this.name });
  }

  /** Reads what is left of the file, and throws unless the hash is the expected one. */
  async verify(signal: AbortSignal): Promise<void> {
    if (this.position !== this.size) {
      const cursor = this.open(this.position, Infinity, signal);
      const slab = { buffer: new ArrayBuffer(0) };
      try {
        while ((await cursor.read(slab, CATCH_UP_BYTES)).length === CATCH_UP_BYTES);
      } finally {
        cursor.close();
      }
    }
    this.#actual ??= this.hasher.digest('hex');
    if (this.#actual !== this.expected) await this.inner.reject?.();
    this.isVerified();
  }
}
