// The stored bytes of one copy, in both formats. A block of format 1 moves to format 2 when it is first read.
import { folderAt, ifGone, type Path, RECORD } from '../folders.js';
import type { Range } from '../ranges.js';
import { type Block, listBlocks, readBlock, removeBlockFolders, removeBlocks } from './blocks.js';
import { Chunks } from './chunks.js';
import { type Access, OpenFiles } from './files.js';

/** Where a copy's bytes are. */
export interface Place {
  /** Its folder in format 2, which only the page makes: a write never brings back what was deleted. */
  path: Path;
  /** Its folders in format 1, which made one for each signature of a URL. */
  oldPaths: readonly Path[];
  size: number | undefined;
}

/** Every method needs the cache's lock, and `release` must be called before that is given up. */
export class Volume {
  #chunks: Chunks | undefined;
  #caughtUp = false;
  #blocks: Block[] | undefined;
  /** Blocks whose bytes have been written anew, and that are removed once those are safely on the disk. */
  #moved: Block[] = [];
  /** The last block read, while it has no folder or no room to move to. */
  #unmoved: { block: Block; bytes: Uint8Array } | undefined;

  constructor(
    readonly place: Place,
    readonly access: Access,
  ) {}

  /** What is stored now, by any tab. */
  async ranges(): Promise<Range[]> {
    const chunks = await this.#current();
    const blocks = await this.#oldBlocks();
    const stored = chunks?.stored();
    const inBlocks = blocks.map(({ start, end }): Range => [start, end]);
    return [...(stored?.ranges ?? []), ...inBlocks];
  }

  /** Fills `into` from offset `start`, up to the first byte that is missing or damaged. Gives how many it has. */
  async read(start: number, into: Uint8Array): Promise<number> {
    let filled = 0;
    while (filled < into.length) {
      const [position, rest] = [start + filled, into.subarray(filled)];
      // Blocks come first: while one is there, its chunks may be those of a move that a crash cut short.
      const nextBlock = (await this.#oldBlocks()).find((block) => block.start > position)?.start ?? Infinity;
      const beforeIt = rest.subarray(0, nextBlock - position);
      const count =
        (await this.#readBlock(position, rest)) ||
        (await this.#chunks?.read(position, beforeIt)) ||
        (await (await this.#current())?.read(position, beforeIt));
      if (!count) break;
      filled += count;
    }
    return filled;
  }

  /** Stores those of the bytes that are not there yet. */
  async write(start: number, bytes: Uint8Array): Promise<void> {
    const chunks = await this.#current();
    if (!chunks) throw new DOMException('The copy has been deleted.', 'NotFoundError');
    const end = start + bytes.length;
    await chunks.write(start, bytes, chunks.stored(start, end).holes(start, end));
  }

  async release(): Promise<void> {
    const files = this.#chunks?.files;
    const moved = this.#moved.splice(0);
    this.#caughtUp = false;
    try {
      if (!files || !moved.length) return;
      await files.get(RECORD);
      files.flush();
      await (this.#blocks?.length ? removeBlocks(moved) : removeBlockFolders(this.place.oldPaths));
    } finally {
      files?.close();
    }
  }

  /** The chunks, with what other tabs wrote while the lock was theirs. */
  async #current(): Promise<Chunks | undefined> {
    if (!this.#chunks) {
      const folder = await folderAt(this.place.path).catch(ifGone);
      if (!folder) return undefined;
      this.#chunks = new Chunks(new OpenFiles(folder, this.access));
    }
    if (!this.#caughtUp) await this.#chunks.catchUp();
    this.#caughtUp = true;
    return this.#chunks;
  }

  async #oldBlocks(): Promise<Block[]> {
    this.#blocks ??= await listBlocks(this.place.oldPaths, this.place.size);
    return this.#blocks;
  }

  /** As `read`, from a single block. */
  async #readBlock(position: number, into: Uint8Array): Promise<number> {
    const holding = (await this.#oldBlocks()).filter(({ start, end }) => start <= position && position < end);
    for (const block of holding) {
      const bytes = await this.#move(block);
      if (!bytes) continue;
      const wanted = bytes.subarray(position - block.start, position - block.start + into.length);
      into.set(wanted);
      return wanted.length;
    }
    return 0;
  }

  /** Gives the block's bytes if they are sound, whether or not they could be moved. */
  async #move(block: Block): Promise<Uint8Array | undefined> {
    const blocks = await this.#oldBlocks();
    const { start, end } = block;
    const bytes = this.#unmoved?.block === block ? this.#unmoved.bytes : await readBlock(block);
    if (!bytes) {
      this.#blocks = blocks.filter((other) => other !== block);
      await removeBlocks([block]);
      return undefined;
    }
    this.#unmoved = { block, bytes };
    try {
      const chunks = await this.#current();
      if (!chunks) return bytes;
      await chunks.write(start, bytes, [[start, end]]);
    } catch {
      return bytes;
    }
    const isMoved = (other: Block) => other.start === start && other.end <= end;
    this.#moved.push(...blocks.filter(isMoved));
    this.#blocks = blocks.filter((other) => !isMoved(other));
    this.#unmoved = undefined;
    return bytes;
  }
}
