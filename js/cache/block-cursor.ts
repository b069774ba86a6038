import { reserve } from '../source/body.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import type { Blocks } from './blocks.js';
import { BLOCK_BYTES, CHECKSUM_BYTES } from './store.js';

/** Loads stop this close to the end of a file when only padding is left. */
export const TAIL_BYTES = 1 << 16;

/** Held weakly: the next cursor reuses them, and an idle page gets the memory back. */
const spareSlabs: WeakRef<Slab>[] = [];

function takeSlab(): Slab {
  for (let spare = spareSlabs.pop(); spare; spare = spareSlabs.pop()) {
    const slab = spare.deref();
    if (slab) return slab;
  }
  return { buffer: new ArrayBuffer(0) };
}

interface Block {
  index: number;
  slab: Slab;
  /** Undefined when it turned out not to be stored. */
  bytes: Promise<Uint8Array | undefined>;
}

/** A pass that works in whole blocks: it reads those that are stored, and fetches and stores the others. */
export class BlockCursor implements Cursor {
  #current: Block | undefined;
  #prefetched: Block | undefined;
  #run: { cursor: Cursor; next: number; end: number } | undefined;

  /** `hasNeighbours` says whether other cursors are reading the same file. `signal` must abort by `close`. */
  constructor(
    readonly blocks: Blocks,
    readonly remote: ByteSource,
    public position: number,
    readonly end: number,
    readonly signal: AbortSignal,
    readonly hasNeighbours: () => boolean,
  ) {}

  get #size(): number {
    return this.remote.size ?? Infinity;
  }

  async read(slab: Slab, length: number, atLeast = length): Promise<Uint8Array> {
    const start = this.position;
    const end = Math.max(Math.min(start + length, this.end, this.#size), start);
    reserve(slab, end - start);
    while (this.position < Math.min(start + Math.max(atLeast, 1), end)) {
      const bytes = await this.load(Math.floor(this.position / BLOCK_BYTES));
      this.signal.throwIfAborted();
      const offset = this.position % BLOCK_BYTES;
      const part = bytes.subarray(offset, offset + end - this.position);
      if (!part.length) break;
      new Uint8Array(slab.buffer).set(part, this.position - start);
      this.position += part.length;
    }
    // A last block of nothing but padding is never asked for, and the file would stay incomplete.
    const next = Math.ceil(this.position / BLOCK_BYTES);
    const onlyTailLeft = this.position === this.end && this.#size - this.end < TAIL_BYTES;
    if (onlyTailLeft && next * BLOCK_BYTES < this.#size && !this.blocks.has(next)) await this.load(next);
    return this.position > start ? new Uint8Array(slab.buffer, 0, this.position - start) : new Uint8Array();
  }

  /** The bytes of a block, valid until another is loaded. Indexes must not decrease. */
  async load(index: number): Promise<Uint8Array> {
    if (this.#current?.index !== index) {
      this.#release(this.#current);
      this.#current = this.#prefetched ?? this.#fromStore(index);
      const wanted = (index + 1) * BLOCK_BYTES < this.end && this.blocks.has(index + 1);
      this.#prefetched = wanted ? this.#fromStore(index + 1) : undefined;
    }
    const block = this.#current;
    block.bytes = block.bytes.then((bytes) => bytes ?? this.#download(block));
    return block.bytes as Promise<Uint8Array>;
  }

  close(): void {
    this.#run?.cursor.close();
    this.#release(this.#current);
    this.#release(this.#prefetched);
    this.#run = this.#current = this.#prefetched = undefined;
  }

  #fromStore(index: number): Block {
    const slab = takeSlab();
    return {
      index,
      slab,
      bytes: this.blocks.has(index) ? this.blocks.read(index, slab) : Promise.resolve(undefined),
    };
  }

  async #download({ index, slab }: Block): Promise<Uint8Array> {
    if (this.#run?.next !== index || index >= this.#run.end) {
      this.#run?.cursor.close();
      const end = this.#runEnd(index);
      this.#run = {
        cursor: this.remote.open(index * BLOCK_BYTES, end * BLOCK_BYTES, this.signal),
        next: index,
        end,
      };
    }
    this.#run.next++;
    const capacity = Math.min(BLOCK_BYTES, this.#size) + CHECKSUM_BYTES;
    reserve(slab, capacity);
    const bytes = await this.#run.cursor.read(slab, BLOCK_BYTES);
    if (bytes.buffer !== slab.buffer || slab.buffer.byteLength < capacity) {
      reserve(slab, capacity);
      new Uint8Array(slab.buffer).set(bytes);
    }
    const block = new Uint8Array(slab.buffer, 0, bytes.length);
    this.blocks.learnSize(this.remote.size);
    // A short block is stored only as the end of the file.
    if (block.length === BLOCK_BYTES || index * BLOCK_BYTES + block.length === this.#size) {
      await this.blocks.write(index, block);
    }
    return block;
  }

  /** Where the run of missing blocks that starts at `first` ends. */
  #runEnd(first: number): number {
    const toTail = this.#size - this.end < TAIL_BYTES;
    // A neighbour that starts inside this range's last block will have stored it by the time it is needed.
    const round = !toTail && this.hasNeighbours() ? Math.floor : Math.ceil;
    return this.blocks.firstStored(first + 1, round((toTail ? this.#size : this.end) / BLOCK_BYTES));
  }

  #release(block: Block | undefined): void {
    block?.bytes
      .then(() => this.blocks.written(block.index))
      .then(
        () => spareSlabs.push(new WeakRef(block.slab)),
        () => {},
      );
  }
}
