import type { TensorLayout } from 'tensorferry/inspect';
import { clamp } from '../ui/numbers.js';

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Cells from `left` and `top` up to, but without, `right` and `bottom`. */
export interface Region {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

const CLOSEST = 128;
/** Pixels left free around a slice that fits. */
const MARGIN = 16;
/** A long, thin slice starts at its top left, with its short side at least this many pixels long. */
const THINNEST = 80;

/** Maps between the cells of a slice and the CSS pixels of the canvas. */
export class Camera {
  /** The position, in cells, at the centre of the canvas. */
  x = 0;
  y = 0;
  /** Pixels for each cell. */
  zoom = 1;
  width = 0;
  height = 0;

  constructor(readonly layout: TensorLayout) {}

  get fittingZoom(): number {
    const fit = (pixels: number, cells: number) => Math.max(pixels - 2 * MARGIN, 1) / cells;
    return Math.min(fit(this.width, this.layout.width), fit(this.height, this.layout.height), CLOSEST);
  }

  get region(): Region {
    const first = this.toCell({ x: 0, y: 0 });
    const last = this.toCell({ x: this.width, y: this.height });
    return {
      left: Math.max(0, Math.floor(first.x)),
      top: Math.max(0, Math.floor(first.y)),
      right: Math.min(this.layout.width, Math.ceil(last.x)),
      bottom: Math.min(this.layout.height, Math.ceil(last.y)),
    };
  }

  toCell({ x, y }: Point): Point {
    return { x: this.x + (x - this.width / 2) / this.zoom, y: this.y + (y - this.height / 2) / this.zoom };
  }

  toPixel({ x, y }: Point): Point {
    return { x: (x - this.x) * this.zoom + this.width / 2, y: (y - this.y) * this.zoom + this.height / 2 };
  }

  /** Moves as near to the given view as keeps the slice in sight. */
  set(x: number, y: number, zoom = this.zoom): void {
    this.zoom = this.#allowed(zoom);
    const within = (centre: number, pixels: number, cells: number) => {
      const half = (pixels / 2 - MARGIN) / this.zoom;
      return 2 * half >= cells ? cells / 2 : clamp(centre, half, cells - half);
    };
    this.x = within(x, this.width, this.layout.width);
    this.y = within(y, this.height, this.layout.height);
  }

  /** The first view: all of the slice, or its top left corner if no more than `mostRows` may be read. */
  home(mostRows: number): void {
    const { width, height } = this.layout;
    const legible = Math.min(THINNEST / Math.min(width, height), 16);
    this.set(0, 0, mostRows < height ? Math.max(this.height / mostRows, 2) : legible);
  }

  pan(right: number, down: number): void {
    this.set(this.x + right / this.zoom, this.y + down / this.zoom);
  }

  /** Zooms while the cell under `pixel` stays where it is. */
  zoomBy(factor: number, pixel: Point = { x: this.width / 2, y: this.height / 2 }): void {
    const anchor = this.toCell(pixel);
    const zoom = this.#allowed(this.zoom * factor);
    const shrink = this.zoom / zoom;
    this.set(anchor.x + (this.x - anchor.x) * shrink, anchor.y + (this.y - anchor.y) * shrink, zoom);
  }

  /** The pixel at the centre of a cell, if that is in sight. */
  pixelOf({ x, y }: Point): Point | undefined {
    const pixel = this.toPixel({ x: x + 0.5, y: y + 0.5 });
    return pixel.x >= 0 && pixel.x <= this.width && pixel.y >= 0 && pixel.y <= this.height
      ? pixel
      : undefined;
  }

  /** Pans no further than it takes to show all of a cell. */
  reveal({ x, y }: Point): void {
    const reach = (pixels: number) => (pixels / 2 - MARGIN) / this.zoom;
    const near = (centre: number, cell: number, pixels: number) =>
      clamp(centre, cell + 1 - reach(pixels), cell + reach(pixels));
    this.set(near(this.x, x, this.width), near(this.y, y, this.height));
  }

  #allowed(zoom: number): number {
    return clamp(zoom, this.fittingZoom, CLOSEST);
  }
}
