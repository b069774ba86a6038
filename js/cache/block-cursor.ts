import { reserve } from '../source/body.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import { type Blocks, partOf } from './blocks.js';
import { type Frame, mayReadAhead, returnFrame, takeFrame } from './pool.js';
import { BLOCK_BYTES } from './store.js';

/** Padding of up to this length may never be asked for, and is fetched anyway so that the file is complete. */
export const PADDING_BYTES = 1 << 16;

/** A block on its way into a frame. */
interface Claim {
  frame: Frame;
  /** Resolves to how many of its bytes the frame holds. */
  filled: Promise<number>;
  ended: boolean;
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

/** A pass that works in whole blocks: it reads those that are stored, and fetches and stores the others. */
export class BlockCursor implements Cursor {
  #current: Claim | undefined;
  #ahead: Claim | undefined;
  /** Set while `#run` is being read. */
  #fetching: Promise<unknown> | undefined;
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
  async load(index: number, needed = BLOCK_BYTES): Promise<Uint8Array> {
    this.signal.throwIfAborted();
    // A frame without an owner holds only the start of its block.
    if (this.#current?.frame.index !== index || !this.#current.frame.owner) {
      release(this.#current);
      const ahead = this.#ahead?.frame.index === index ? this.#ahead : release(this.#ahead);
      this.#current = ahead ?? this.#claim(index, needed);
      const wanted = !this.file.forHeader && (index + 1) * BLOCK_BYTES < Math.min(this.end, this.#size);
      this.#ahead = wanted && mayReadAhead() ? this.#claim(index + 1, BLOCK_BYTES) : undefined;
    }
    const { frame, filled } = this.#current;
    const length = await filled;
    this.signal.throwIfAborted();
    return length ? new Uint8Array(frame.buffer, 0, length) : new Uint8Array();
  }

  close(): void {
    this.#run?.cursor.close();
    release(this.#current);
    release(this.#ahead);
    this.#run = this.#current = this.#ahead = undefined;
  }

  #claim(index: number, needed: number): Claim {
    const frame = takeFrame(this.file.blocks, index);
    const claim = { frame, filled: this.#fillFrame(frame, needed), ended: false };
    const end = () => Object.assign(claim, { ended: true });
    claim.filled.then(end, end);
    return claim;
  }

  async #fillFrame(frame: Frame, needed: number): Promise<number> {
    const { blocks, forHeader } = this.file;
    if (frame.owner) return frame.length;
    if (forHeader && !blocks.has(frame.index)) {
      const length = await blocks.read(partOf(frame.index), frame);
      if (length >= needed) return length;
    }
    frame.length = await this.#fill(frame.index, frame);
    frame.owner = blocks;
    return frame.length;
  }

  async #fill(index: number, slab: Slab): Promise<number> {
    const { blocks } = this.file;
    while (blocks.has(index) || blocks.arriving.has(index) || this.#fetching) {
      if (blocks.has(index) || blocks.arriving.has(index)) this.#endRunBy(index);
      if (!blocks.has(index)) await (blocks.arriving.get(index) ?? this.#fetching);
      const length = blocks.has(index) && (await blocks.read(index, slab));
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
    const reading = readBlock(blocks, this.#run.cursor, slab);
    // After a failure it stays set, so that the block ahead fails too.
    this.#fetching = reading;
    const length = await reading;
    this.#fetching = undefined;
    this.#endRunBy(Infinity);
    // Where the server hides the size, nothing after a whole block also tells it.
    await blocks.learnSize(remote.size ?? (!length && blocks.has(index - 1) ? start : undefined));
    // A short block is stored only as the end of the file.
    if (length === BLOCK_BYTES || (length && start + length === remote.size)) {
      await blocks.write(index, slab, length);
    }
    return length;
  }

  /** Hangs up as soon as the run is done: the cursor whose block this one waits for may need the connection. */
  #endRunBy(index: number): void {
    const run = this.#run;
    if (!run) return;
    run.end = Math.min(run.end, index);
    if (run.next >= run.end && !this.#fetching) run.cursor.close();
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

function release(claim: Claim | undefined): undefined {
  if (!claim) return;
  const giveBack = () => returnFrame(claim.frame);
  if (claim.ended) giveBack();
  else claim.filled.then(giveBack, giveBack);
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
