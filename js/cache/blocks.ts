import { createXXHash3, type IHasher } from 'hash-wasm';
import { reserve } from '../source/body.js';
import type { Slab } from '../source/source.js';
import { readInto, remove, writeFrom } from './disk.js';
import {
  BLOCK_BYTES,
  BLOCK_NAME,
  CHECKSUM_BYTES,
  children,
  type StoredVersion,
  writeRecord,
} from './store.js';

/** A block's index, or the name of the file that holds only its start, as far as the header was read. */
export type BlockName = number | `${number}.part`;

export const partOf = (index: number): BlockName => `${index}.part`;

let sharedHasher: Promise<IHasher> | undefined;

/** The stored blocks of one version of one file. Storage faults never throw: a block is just not there. */
export class Blocks {
  /** For each block that a cursor is downloading, when it will have been stored or given up. */
  readonly arriving = new Map<number, Promise<unknown>>();
  #discarded = false;
  #names = new Set<string>();
  #writable = true;

  private constructor(
    readonly version: StoredVersion,
    readonly hasher: IHasher,
    readonly onFailure: (error: unknown) => void,
  ) {}

  static async open(version: StoredVersion, onFailure: (error: unknown) => void): Promise<Blocks> {
    sharedHasher ??= createXXHash3();
    const blocks = new Blocks(version, await sharedHasher, onFailure);
    for (const { name } of await children(version.folder)) blocks.#names.add(name);
    return blocks;
  }

  /** The stored blocks, in rising order. */
  get indexes(): number[] {
    const names = [...this.#names].filter((name) => BLOCK_NAME.test(name));
    return names.map(Number).sort((a, b) => a - b);
  }

  get complete(): boolean {
    return this.indexes.length * BLOCK_BYTES >= (this.version.record.size ?? Infinity);
  }

  has(name: BlockName): boolean {
    return this.#names.has(`${name}`);
  }

  /** Makes room in `slab` for any block and its checksum. */
  reserve(slab: Slab): void {
    reserve(slab, Math.min(BLOCK_BYTES, this.version.record.size ?? Infinity) + CHECKSUM_BYTES);
  }

  /** Reads a block to the front of `slab`. Gives its length, or 0 unless it is there and matches its checksum. */
  async read(name: BlockName, slab: Slab): Promise<number> {
    if (!this.has(name)) return 0;
    this.reserve(slab);
    const size = await readInto(this.version.folder, `${name}`, slab).catch(() => 0);
    const length = size - CHECKSUM_BYTES;
    if (length > 0 && size <= slab.buffer.byteLength) {
      const stored = new Uint8Array(slab.buffer, length, CHECKSUM_BYTES);
      if (this.#checksum(name, slab, length).every((byte, i) => byte === stored[i])) return length;
    }
    this.#names.delete(`${name}`);
    return 0;
  }

  /** Stores the first `length` bytes of `slab`, which has been through `reserve`. */
  async write(name: BlockName, slab: Slab, length: number): Promise<void> {
    const { folder } = this.version;
    await this.#attempt(async () => {
      new Uint8Array(slab.buffer).set(this.#checksum(name, slab, length), length);
      await writeFrom(folder, `${name}`, slab, length + CHECKSUM_BYTES).catch(async (error) => {
        await remove(folder, `${name}`);
        throw error;
      });
      this.#names.add(`${name}`);
      if (this.#names.delete(`${name}.part`)) await remove(folder, `${name}.part`);
    });
  }

  /** Records a size that the server did not tell at first. */
  async learnSize(size: number | undefined): Promise<void> {
    if (size === undefined || this.version.record.size !== undefined) return;
    this.version.record.size = size;
    await this.#attempt(() => writeRecord(this.version));
  }

  async discard(): Promise<void> {
    this.#discarded = true;
    await remove(this.version.parent, this.version.folder.name).catch(this.onFailure);
  }

  /** After one failure nothing more is written. */
  async #attempt(write: () => Promise<void>): Promise<void> {
    if (!this.#writable || this.#discarded) return;
    await write().catch((error) => {
      this.#writable = false;
      if (!this.#discarded) this.onFailure(error);
    });
  }

  #checksum(name: BlockName, slab: Slab, length: number): Uint8Array {
    const bytes = new Uint8Array(slab.buffer, 0, length);
    return this.hasher.init().update(bytes).update(`${name}`).digest('binary');
  }
}
