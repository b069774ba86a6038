import { createXXHash3, type IHasher } from 'hash-wasm';
import { Body } from '../source/body.js';
import type { Slab } from '../source/source.js';
import {
  BLOCK_BYTES,
  blockHandles,
  CHECKSUM_BYTES,
  readFile,
  remove,
  type StoredVersion,
  writeFile,
  writeRecord,
} from './store.js';

/** Each write in progress holds a block in memory, so the limit is shared by all files. */
const MAX_WRITES = 4;
const allWrites = new Set<Promise<void>>();
let sharedHasher: Promise<IHasher> | undefined;

/** The stored blocks of one version of one file. Storage faults never throw: a block is just not there. */
export class Blocks {
  /** For each block that is stored or being stored, when it will be. */
  #stored = new Map<number, Promise<void> | undefined>();
  #recordWritten: Promise<void> | undefined;
  #writable = true;

  private constructor(
    readonly version: StoredVersion,
    readonly hasher: IHasher,
    readonly onFailure: (error: unknown) => void,
  ) {}

  static async open(version: StoredVersion, onFailure: (error: unknown) => void): Promise<Blocks> {
    sharedHasher ??= createXXHash3();
    const blocks = new Blocks(version, await sharedHasher, onFailure);
    for (const { name } of await blockHandles(version.folder)) blocks.#stored.set(Number(name), undefined);
    return blocks;
  }

  get complete(): boolean {
    return this.#stored.size * BLOCK_BYTES >= (this.version.record.size ?? Infinity);
  }

  has(index: number): boolean {
    return this.#stored.has(index);
  }

  /** The first stored block from `start` on, or `end` if none comes before it. At least `start`. */
  firstStored(start: number, end: number): number {
    for (const index of this.#stored.keys()) if (index >= start && index < end) end = index;
    return Math.max(start, end);
  }

  /** The block's bytes in `slab`, if they are stored and match their checksum. */
  async read(index: number, slab: Slab): Promise<Uint8Array | undefined> {
    await this.#stored.get(index);
    try {
      const file = await readFile(this.version.folder, `${index}`);
      const length = file.size - CHECKSUM_BYTES;
      if (length > 0 && length <= BLOCK_BYTES) {
        const body = new Body(file.stream(), 0);
        body.direct = true;
        await body.fill(slab, 0, file.size, file.size).finally(body.close);
        const bytes = new Uint8Array(slab.buffer, 0, length);
        const checksum = new Uint8Array(slab.buffer, length, CHECKSUM_BYTES);
        if (this.#checksum(index, bytes).every((byte, i) => byte === checksum[i])) return bytes;
      }
    } catch {}
    this.#stored.delete(index);
    return undefined;
  }

  /**
   * Waits for its turn and starts to store `bytes`, which begin a buffer with room for the checksum. That
   * buffer is in use until `written(index)`.
   */
  async write(index: number, bytes: Uint8Array): Promise<void> {
    while (allWrites.size >= MAX_WRITES) await Promise.race(allWrites);
    if (!this.#writable || !bytes.length || this.has(index)) return;
    const file = new Uint8Array(bytes.buffer, 0, bytes.length + CHECKSUM_BYTES);
    file.set(this.#checksum(index, bytes), bytes.length);
    const write = writeFile(this.version.folder, `${index}`, file)
      .catch((error) => {
        this.#stored.delete(index);
        this.#fail(error);
      })
      .finally(() => allWrites.delete(write));
    allWrites.add(write);
    this.#stored.set(index, write);
  }

  written(index: number): Promise<void> | undefined {
    return this.#stored.get(index);
  }

  /** Records a size that the server did not tell at first. */
  learnSize(size: number | undefined): void {
    if (size === undefined || this.version.record.size !== undefined) return;
    this.version.record.size = size;
    if (this.#writable) this.#recordWritten = writeRecord(this.version).catch((error) => this.#fail(error));
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#stored.values(), this.#recordWritten]);
  }

  async discard(): Promise<void> {
    this.#writable = false;
    await this.settled();
    this.#stored.clear();
    await remove(this.version.parent, this.version.folder.name).catch(this.onFailure);
  }

  #fail(error: unknown): void {
    this.#writable = false;
    this.onFailure(error);
  }

  #checksum(index: number, bytes: Uint8Array): Uint8Array {
    return this.hasher.init().update(bytes).update(`${index}`).digest('binary');
  }
}
