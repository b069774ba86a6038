// Reads and keeps the tiles of a field, and decides what may be downloaded without asking.
import { clamp, sum } from '../ui/numbers.js';
import type { Camera, Point, Region } from './camera.js';
import type { AnyTile, Field } from './field.js';
import { type Range, widened } from './range.js';

/** Tiles are wide, because reading part of some neighbouring rows downloads all of them. */
const TILE_COLUMNS = 2048;
const MOST_TILE_ROWS = 256;
const TILE_BYTES = 1.5e6;
const FIRST_VIEW_TILES = 4;
/** What the first view may download unasked, and what each later one, or one of a chosen cell, may. */
const FIRST_VIEW_BYTES = FIRST_VIEW_TILES * TILE_BYTES;
const LATER_VIEW_BYTES = 24e6;
/** The library reads across a gap up to this size, so a request is counted as costing this much. */
const BRIDGED_GAP = 256 * 1024;
const MOST_KEPT_VALUES = 16e6;
const PARALLEL_READS = 3;

export interface Download {
  readonly bytes: number;
  /** Counts only rows that are too far apart to share a request. */
  readonly requests: number;
}

const costOf = ({ bytes, requests }: Download) => bytes + requests * BRIDGED_GAP;

const total = (downloads: Download[]): Download => ({
  bytes: sum(downloads.map(({ bytes }) => bytes)),
  requests: sum(downloads.map(({ requests }) => requests)),
});

/** A tile's place in the grid for one `step`. */
interface Slot extends Download {
  readonly key: string;
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
  readonly step: number;
}

/** The power of two at which about one value is read for each pixel. */
export const stepFor = (camera: Camera) => 2 ** Math.max(0, Math.round(-Math.log2(camera.zoom)));

function overlaps({ x, y, width, height, step }: AnyTile, { left, top, right, bottom }: Region): boolean {
  return x < right && y < bottom && x + width * step.x > left && y + height * step.y > top;
}

const holds = (slot: Slot, { x, y }: Point) =>
  x >= slot.x && x < slot.x + slot.width && y >= slot.y && y < slot.y + slot.height;

export class Tiles {
  /** Of the colours for the tiles read so far; undefined until the first. */
  range: Range | undefined;
  error: unknown;
  /** The download that the current view needs consent for. */
  heldBack: Download | undefined;
  /** The least recently wanted come first. */
  readonly #kept = new Map<string, AnyTile>();
  readonly #reading = new Map<string, AbortController>();
  #wanted: Slot[] = [];
  #queue: Slot[] = [];

  constructor(
    readonly field: Field,
    readonly onChange: () => void,
  ) {}

  get busy(): boolean {
    return this.#reading.size > 0;
  }

  /** How many rows from the top the first view may cover. */
  get firstViewRows(): number {
    const { layout, rowBytes } = this.field;
    if (layout.height * rowBytes <= FIRST_VIEW_BYTES) return layout.height;
    return (this.#rowDownload(1).requests ? 1 : FIRST_VIEW_TILES) * this.#tileRows(1);
  }

  /** Starts reading what the camera sees, from the tile of `cell` on, and stops reading what it no longer does. */
  request(camera: Camera, cell: Point | undefined, consented: boolean): void {
    this.error = undefined;
    this.#wanted = this.#slots(camera);
    for (const { key } of this.#wanted) {
      const tile = this.#kept.get(key);
      if (tile && this.#kept.delete(key)) this.#kept.set(key, tile);
    }
    this.#stopUnwanted();
    const missing = this.#wanted.filter(({ key }) => !this.#kept.has(key) && !this.#reading.has(key));
    if (cell) missing.sort((a, b) => Number(holds(b, cell)) - Number(holds(a, cell)));
    const affordable =
      consented || costOf(total(missing)) <= (this.range || cell ? LATER_VIEW_BYTES : FIRST_VIEW_BYTES);
    // A view that costs too much still gets one tile, if there would be nothing to see otherwise.
    this.#queue = missing.splice(0, affordable ? missing.length : Number(!this.range && !this.busy));
    this.heldBack = missing.length ? total(missing) : undefined;
    this.#pump();
  }

  stop(): void {
    this.#wanted = [];
    this.#queue = [];
    this.#stopUnwanted();
  }

  /** The tiles to draw, in order. Those of other steps stand in while any of the right one is missing. */
  inSight(camera: Camera): AnyTile[] {
    const { region } = camera;
    const wanted = this.#slots(camera).map(({ key }) => this.#kept.get(key));
    const ready = wanted.filter((tile) => tile !== undefined);
    if (ready.length === wanted.length) return ready;
    return [...this.#kept.values()]
      .filter((tile) => overlaps(tile, region))
      .sort((a, b) => b.step.x - a.step.x);
  }

  /** A cell's own value, if it has been read. */
  valueAt({ x, y }: Point): number | undefined {
    const rows = this.#tileRows(1);
    const tile = this.#kept.get(`1 ${x - (x % TILE_COLUMNS)} ${y - (y % rows)}`);
    if (!tile) return undefined;
    const at = (y - tile.y) * tile.width + x - tile.x;
    return tile.mask[at] ? tile.values[at] : undefined;
  }

  /** What one sampled row of a tile downloads: itself and the gap to the next, or itself in a request of its own. */
  #rowDownload(step: number): Download {
    const { rowBytes, layout } = this.field;
    const used = rowBytes * Math.min(1, (TILE_COLUMNS * step) / layout.width);
    const bridged = rowBytes * step - used <= BRIDGED_GAP;
    return bridged ? { bytes: rowBytes * step, requests: 0 } : { bytes: used, requests: 1 };
  }

  #tileRows(step: number): number {
    return clamp(Math.floor(TILE_BYTES / costOf(this.#rowDownload(step))), 1, MOST_TILE_ROWS);
  }

  #slots(camera: Camera): Slot[] {
    const { left, top, right, bottom } = camera.region;
    const step = stepFor(camera);
    const width = TILE_COLUMNS * step;
    const height = this.#tileRows(step) * step;
    const row = this.#rowDownload(step);
    const slots = [];
    for (let y = top - (top % height); y < bottom; y += height) {
      const rows = Math.min(height, this.field.layout.height - y) / step;
      const download = { bytes: Math.floor(rows * row.bytes), requests: Math.ceil(rows) * row.requests };
      for (let x = left - (left % width); x < right; x += width) {
        slots.push({ key: `${step} ${x} ${y}`, x, y, width, height, step, ...download });
      }
    }
    return slots;
  }

  #stopUnwanted(): void {
    for (const [key, read] of this.#reading) {
      if (this.#wanted.some((slot) => slot.key === key)) continue;
      read.abort();
      this.#reading.delete(key);
    }
  }

  #pump(): void {
    // The first tile sets the centre of the colours, so it must not depend on which read wins a race.
    const free = (this.range ? PARALLEL_READS : 1) - this.#reading.size;
    for (const slot of this.#queue.splice(0, free)) this.#read(slot);
    this.onChange();
  }

  async #read({ key, x, y, width, height, step }: Slot): Promise<void> {
    const read = new AbortController();
    const { signal } = read;
    this.#reading.set(key, read);
    try {
      const tile = await this.field.read({ x, y, width, height, step: { x: step, y: step }, signal });
      signal.throwIfAborted();
      this.range = widened(this.range, tile, this.field.isDifference);
      this.#keep(key, tile);
    } catch (error) {
      if (signal.aborted) return;
      this.error = error;
      this.#queue = [];
    }
    this.#reading.delete(key);
    this.#pump();
  }

  #keep(key: string, tile: AnyTile): void {
    this.#kept.set(key, tile);
    let values = sum([...this.#kept.values()].map((kept) => kept.values.length));
    for (const [oldKey, old] of this.#kept) {
      if (values <= MOST_KEPT_VALUES || this.#wanted.some((slot) => slot.key === oldKey)) break;
      this.#kept.delete(oldKey);
      values -= old.values.length;
    }
  }
}
