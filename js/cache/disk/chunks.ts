// The bytes of one copy in format 2: data files that only grow, and an index of the chunks in them.
// docs/caching.md gives the layout. Every method needs the cache's lock.
import { ifGone } from '../folders.js';
import { firstWhere, type Range, RangeSet } from '../ranges.js';
import { checksum } from './checksum.js';
import type { OpenFiles } from './files.js';

const INDEX = 'index';
/** No chunk crosses a multiple of this, which is the most that is read in vain to check one byte. */
const CHUNK_BYTES = 1 << 16;
/** f64 offset | u32 length | u32 data file | u32 position | u64 checksum, all little-endian. */
const ROW_BYTES = 28;
/** The most that is read in one call, so that it is still in the processor's cache when it is checked. */
const RUN_BYTES = 1 << 19;

interface Chunk {
  /** Where its bytes belong in the model's file. */
  start: number;
  end: number;
  /** Where they are kept. */
  dataFile: number;
  position: number;
  checksum: bigint;
  row: number;
}

function readRow(view: DataView, at: number, row: number): Chunk | undefined {
  const start = view.getFloat64(at, true);
  const length = view.getUint32(at + 8, true);
  if (!Number.isSafeInteger(start) || start < 0 || !length || length > CHUNK_BYTES) return undefined;
  return {
    start,
    end: start + length,
    dataFile: view.getUint32(at + 12, true),
    position: view.getUint32(at + 16, true),
    checksum: view.getBigUint64(at + 20, true),
    row,
  };
}

function writeRow(view: DataView, at: number, chunk: Chunk): void {
  view.setFloat64(at, chunk.start, true);
  view.setUint32(at + 8, chunk.end - chunk.start, true);
  view.setUint32(at + 12, chunk.dataFile, true);
  view.setUint32(at + 16, chunk.position, true);
  view.setBigUint64(at + 20, chunk.checksum, true);
}

export class Chunks {
  /** By `start`, and never overlapping. */
  #chunks: Chunk[] = [];
  #rowCount = 0;
  #lastDataFile = 0;
  readonly #edge = new Uint8Array(CHUNK_BYTES);

  constructor(readonly files: OpenFiles) {}

  /** What is stored within `[start, end)`, and perhaps a little around it. */
  stored(start = 0, end = Infinity): RangeSet {
    const ranges: [number, number][] = [];
    for (const chunk of this.#chunks.slice(...this.#overlapping(start, end))) {
      const last = ranges.at(-1);
      if (last?.[1] === chunk.start) last[1] = chunk.end;
      else ranges.push([chunk.start, chunk.end]);
    }
    return new RangeSet(ranges);
  }

  /** Takes in the rows that are new since the last call, which other tabs may have written. */
  async catchUp(): Promise<void> {
    const index = await this.files.get(INDEX).catch(ifGone);
    // A row that was written in part does not count, and the next one replaces it.
    const rowCount = Math.floor(((await index?.getSize()) ?? 0) / ROW_BYTES);
    if (rowCount < this.#rowCount) [this.#chunks, this.#rowCount] = [[], 0];
    if (!index || rowCount === this.#rowCount) return;
    const rows = new Uint8Array((rowCount - this.#rowCount) * ROW_BYTES);
    await index.read(rows, { at: this.#rowCount * ROW_BYTES });
    const view = new DataView(rows.buffer);
    const added = [];
    for (let at = 0; at < rows.length; at += ROW_BYTES) {
      const chunk = readRow(view, at, this.#rowCount++);
      if (chunk) added.push(chunk);
    }
    this.#lastDataFile = added.at(-1)?.dataFile ?? this.#lastDataFile;
    // In order of offset, each is appended, not inserted.
    for (const chunk of added.sort((a, b) => a.start - b.start)) this.#add(chunk);
  }

  /** Fills `into` from offset `start`, up to the first byte that is missing or damaged. Gives how many it has. */
  async read(start: number, into: Uint8Array): Promise<number> {
    const end = start + into.length;
    let position = start;
    while (position < end) {
      const run = this.#runAt(position, end);
      const [first, last] = [run[0], run.at(-1)];
      if (!first || !last) break;
      const inside = first.start === position && last.end <= end;
      const bytes = inside
        ? into.subarray(position - start, last.end - start)
        : this.#edge.subarray(0, first.end - first.start);
      const file = await this.files.get(`${first.dataFile}`).catch(ifGone);
      const readEnd = first.start + ((await file?.read(bytes, { at: first.position })) ?? 0);
      const damaged = run.filter(
        (chunk) =>
          chunk.end > readEnd ||
          checksum(
            2,
            bytes.subarray(chunk.start - first.start, chunk.end - first.start),
            `${chunk.start}`,
          ) !== chunk.checksum,
      );
      // A file that has lost its end has lost more than this run, and one request should fetch it all.
      const isLost = (chunk: Chunk) =>
        chunk.dataFile === first.dataFile && chunk.position >= first.position + readEnd - first.start;
      if (damaged[0]) {
        await this.#drop(new Set(readEnd < last.end ? damaged.concat(this.#chunks.filter(isLost)) : damaged));
        return Math.max(damaged[0].start, position) - start;
      }
      if (!inside) into.set(bytes.subarray(position - first.start, end - first.start), position - start);
      position = Math.min(last.end, end);
    }
    return position - start;
  }

  /** Stores these ranges of the bytes that begin at offset `start`, in place of any chunks that they overlap. */
  async write(start: number, bytes: Uint8Array, ranges: Iterable<Range>): Promise<void> {
    for (const [from, to] of ranges) {
      const [dataFile, position] = await this.#endOfData();
      const part = (first: number, end: number) => bytes.subarray(first - start, end - start);
      const chunks: Chunk[] = [];
      for (let first = from, end: number; first < to; first = end) {
        end = Math.min(first - (first % CHUNK_BYTES) + CHUNK_BYTES, to);
        chunks.push({
          start: first,
          end,
          dataFile,
          position: position + first - from,
          checksum: checksum(2, part(first, end), `${first}`),
          row: this.#rowCount + chunks.length,
        });
      }
      const rows = new DataView(new ArrayBuffer(chunks.length * ROW_BYTES));
      for (const [index, chunk] of chunks.entries()) writeRow(rows, index * ROW_BYTES, chunk);
      // The data goes first: if the page closes in between, it is merely unlisted.
      await this.files.write(`${dataFile}`, part(from, to), position);
      await this.files.write(INDEX, new Uint8Array(rows.buffer), this.#rowCount * ROW_BYTES);
      this.#rowCount += chunks.length;
      for (const chunk of chunks) this.#add(chunk);
    }
  }

  async #endOfData(): Promise<[dataFile: number, position: number]> {
    for (; ; this.#lastDataFile = (this.#lastDataFile + 1) >>> 0) {
      const size = await (await this.files.get(`${this.#lastDataFile}`, true)).getSize();
      if (size < this.files.access.dataFileBytes) return [this.#lastDataFile, size];
    }
  }

  #overlapping(start: number, end: number): [first: number, end: number] {
    return [
      firstWhere(this.#chunks, (chunk) => chunk.end > start),
      firstWhere(this.#chunks, (chunk) => chunk.start >= end),
    ];
  }

  /** Of chunks that overlap, the one in the later row counts. */
  #add(chunk: Chunk): void {
    const [first, end] = this.#overlapping(chunk.start, chunk.end);
    const isOutdated = this.#chunks.slice(first, end).some((other) => other.row > chunk.row);
    if (!isOutdated) this.#chunks.splice(first, end - first, chunk);
  }

  /** The chunk that holds `position` and, if it is wanted whole, the others that one call can read with it. */
  #runAt(position: number, end: number): Chunk[] {
    let index = firstWhere(this.#chunks, (chunk) => chunk.end > position);
    const first = this.#chunks[index];
    if (!first || first.start > position) return [];
    const run = [first];
    const limit = first.start === position ? Math.min(end, position + RUN_BYTES) : 0;
    for (let next = this.#chunks[++index]; next && next.end <= limit; next = this.#chunks[++index]) {
      const follows = next.start === run.at(-1)?.end && next.dataFile === first.dataFile;
      if (!follows || next.position - first.position !== next.start - first.start) break;
      run.push(next);
    }
    return run;
  }

  /** Their rows are zeroed, so that they no longer count as stored. Failing that, they are found out again. */
  async #drop(chunks: Set<Chunk>): Promise<void> {
    this.#chunks = this.#chunks.filter((chunk) => !chunks.has(chunk));
    const rows = new RangeSet([...chunks].map(({ row }) => [row * ROW_BYTES, (row + 1) * ROW_BYTES]));
    for (const [start, end] of rows.ranges) {
      await this.files.write(INDEX, new Uint8Array(end - start), start).catch(() => {});
    }
  }
}
