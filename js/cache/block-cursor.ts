import { reserve } from '../source/body.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import { type Blocks, partOf } from './blocks.js';
import { BLOCK_BYTES } from './store.js';

/** Padding of up to this length may never be asked for, and is fetched anyway so that the file is complete. */
export const PADDING_BYTES = 1 << 16;
const MAX_SPARES = 4;

/** Memory for one block, and what it holds. */
interface Held extends Slab {
  owner?: Blocks | undefined;
  index: number;
  length: number;
}

/** Left by closed cursors, often with the block that the next one starts in. An idle page gets them back. */
let spares: WeakRef<Held>[] = [];

function takeSpare(owner: Blocks, index: number): Held {
  const alive = spares.map((spare) => spare.deref()).filter((held) => !!held);
  const taken = alive.find((held) => held.owner === owner && held.index === index) ?? alive[0];
  spares = alive.filter((held) => held !== taken).map((held) => new WeakRef(held));
  return taken ?? { buffer: new ArrayBuffer(0), index, length: 0 };
}

/** What a cursor works on. */
export interface CachedFile {
  blocks: Blocks;
  remote: ByteSource;
  /** Whether the pass reads the header, so that the stored start of a block may be enough. */
  forHeader: boolean;
  /** Whether other cursors are reading the same file. */
  hasNeighbours(): boolean;
}

/** A pass that holds one block at a time: it reads those that are stored, and fetches and stores the others. */
export class BlockCursor implements Cursor {
  #held: Held | undefined;
  #loading: Promise<unknown> = Promise.resolve();
  #run: { cursor: Cursor; next: number; end: number } | undefined;

  /** `signal` must abort when a pending read is given up. */
  constructor(
    readonly file: CachedFile,
    public position: number,
    readonly end: number,
    readonly signal: AbortSignal,
  ) {}

  get #size(): number {
    return this.file.remote.size ?? Infinity;
  }

  /** The end of the range, with the padding that may be all that follows it in the file. */
  get #reach(): number {
    const padded = this.end + PADDING_BYTES;
    const { size = padded } = this.file.remote;
    return size <= padded ? size : this.end;
  }

  async read(slab: Slab, length: number, atLeast = length): Promise<Uint8Array> {
    const start = this.position;
    const end = Math.max(Math.min(start + length, this.end, this.#size), start);
    const needed = Math.min(start + Math.max(atLeast, 1), end);
    reserve(slab, end - start);
    while (this.position < Math.min(needed, this.#size)) {
      const offset = this.position % BLOCK_BYTES;
      const blockStart = this.position - offset;
      const bytes = await this.load(blockStart / BLOCK_BYTES, needed - blockStart);
      this.signal.throwIfAborted();
      const piece = bytes.subarray(offset, end - blockStart);
      if (!piece.length) break;
      new Uint8Array(slab.buffer).set(piece, this.position - start);
      this.position += piece.length;
    }
    const next = Math.ceil(this.position / BLOCK_BYTES);
    const paddingLeft = this.position === this.end && next * BLOCK_BYTES < this.#reach;
    if (paddingLeft && !this.file.forHeader && !this.file.blocks.has(next))
      await this.load(next).catch(() => {});
    return new Uint8Array(slab.buffer, 0, this.position - start);
  }

  /** A block, or at least its first `needed` bytes, valid until the next call. */
  load(index: number, needed = BLOCK_BYTES): Promise<Uint8Array> {
    const loading = this.#load(index, needed);
    this.#loading = loading.catch(() => {});
    return loading;
  }

  close(): void {
    const held = this.#held;
    this.#run?.cursor.close();
    this.#run = this.#held = undefined;
    if (!held) return;
    this.#loading.then(() => {
      spares = [...spares, new WeakRef(held)].slice(-MAX_SPARES);
    });
  }

  async #load(index: number, needed: number): Promise<Uint8Array> {
    const { blocks, forHeader } = this.file;
    this.signal.throwIfAborted();
    this.#held ??= takeSpare(blocks, index);
    const held = this.#held;
    if (held.owner !== blocks || held.index !== index) {
      held.owner = undefined;
      if (forHeader && !blocks.has(index)) {
        const length = await blocks.read(partOf(index), held);
        if (length >= needed) return new Uint8Array(held.buffer, 0, length);
      }
      Object.assign(held, { length: await this.#fill(index, held), owner: blocks, index });
    }
    return held.length ? new Uint8Array(held.buffer, 0, held.length) : new Uint8Array();
  }

  async #fill(index: number, slab: Slab): Promise<number> {
    const { blocks } = this.file;
    while (blocks.has(index) || blocks.arriving.has(index)) {
      await blocks.arriving.get(index);
      const length = await blocks.read(index, slab);
      if (length) return length;
    }
    this.signal.throwIfAborted();
    const download = this.#download(index, slab).finally(() => blocks.arriving.delete(index));
    blocks.arriving.set(
      index,
      download.catch(() => {}),
    );
    return download;
  }

  async #download(index: number, slab: Slab): Promise<number> {
    const { blocks, remote } = this.file;
    const start = index * BLOCK_BYTES;
    if (this.#run?.next !== index || index >= this.#run.end) {
      this.#run?.cursor.close();
      const end = this.#runEnd(index);
      this.#run = { cursor: remote.open(start, end * BLOCK_BYTES, this.signal), next: index, end };
    }
    this.#run.next++;
    const length = await readBlock(blocks, this.#run.cursor, slab);
    // Where the server hides the size, nothing after a whole block also tells it.
    await blocks.learnSize(remote.size ?? (!length && blocks.has(index - 1) ? start : undefined));
    // A short block is stored only as the end of the file.
    if (length === BLOCK_BYTES || (length && start + length === remote.size)) {
      await blocks.write(index, slab, length);
    }
    return length;
  }

  /** Where the run of missing blocks that starts at `first` ends. */
  #runEnd(first: number): number {
    const { blocks } = this.file;
    // A neighbour that starts inside this range's last block will have stored it by the time it is needed.
    const shared =
      this.file.hasNeighbours() && this.#reach !== this.#size && (first + 1) * BLOCK_BYTES < this.end;
    const last = shared ? Math.floor(this.end / BLOCK_BYTES) : Math.ceil(this.#reach / BLOCK_BYTES);
    const taken = [...blocks.indexes, ...blocks.arriving.keys()].filter((index) => index > first);
    return Math.max(first + 1, Math.min(last, ...taken));
  }
}

/** Reads up to a block into `slab`, leaving room for the checksum, and gives the length. */
export async function readBlock(blocks: Blocks, cursor: Cursor, slab: Slab): Promise<number> {
  blocks.reserve(slab);
  const { byteLength } = slab.buffer;
  const bytes = await cursor.read(slab, BLOCK_BYTES);
  // The source may have answered from its own memory, or have replaced the slab after a failed read.
  if (bytes.buffer !== slab.buffer || slab.buffer.byteLength < byteLength) {
    reserve(slab, byteLength);
    new Uint8Array(slab.buffer).set(bytes);
  }
  return bytes.length;
}
