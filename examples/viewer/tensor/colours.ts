// The diverging colour scale: blue below the centre, orange above, and the page's own tone between.

import { clamp, digitsFor } from '../ui/numbers.js';
import type { AnyTile } from './field.js';
import type { Range } from './range.js';

const LIGHT = ['#0d3f86', '#3f86d4', '#a9cdee', '#f8f7f4', '#f8c79a', '#e2712d', '#8f2407'];
const DARK = ['#b9e2ff', '#4a9be8', '#235087', '#14171c', '#84421c', '#ec8636', '#ffe0ad'];
/** Odd, so that the centre has a shade of its own. */
const SHADES = 255;
const NOT_FINITE = [0xd9, 0x26, 0xd9, 0xff];

export const darkScheme = matchMedia('(prefers-color-scheme: dark)');

function context2d(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  return canvas.getContext('2d') as CanvasRenderingContext2D;
}

/** A range with the colours of the current theme. */
export class ColourScale {
  /** The values at the low end, the centre and the high end. */
  readonly ticks: readonly number[];
  /** How many digits it takes to tell values on this scale apart. */
  readonly digits: number;
  readonly stops = darkScheme.matches ? DARK : LIGHT;
  /** RGBA pixels. */
  readonly #shades: Uint32Array;
  readonly #images = new WeakMap<AnyTile, HTMLCanvasElement>();

  constructor(readonly range: Range) {
    this.ticks = [-1, 0, 1].map((side) => range.centre + side * range.reach);
    this.digits = digitsFor(this.ticks, range.reach);
    const context = context2d(SHADES, 1);
    const gradient = context.createLinearGradient(0, 0, SHADES, 0);
    for (const [at, colour] of this.stops.entries())
      gradient.addColorStop(at / (this.stops.length - 1), colour);
    context.fillStyle = gradient;
    context.fillRect(0, 0, SHADES, 1);
    this.#shades = new Uint32Array(context.getImageData(0, 0, SHADES, 1).data.buffer);
  }

  /** Black or white, whichever can be read on a value's colour. */
  inkOn(value: number): string {
    const nearEnd = Math.abs(value - this.range.centre) > 0.62 * this.range.reach;
    return nearEnd === (this.stops === DARK) ? '#000' : '#fff';
  }

  /** One pixel for each value. Cells that hold no element stay clear. */
  image(tile: AnyTile): HTMLCanvasElement {
    const known = this.#images.get(tile);
    if (known) return known;
    const { width, height, values, mask } = tile;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const [notFinite] = new Uint32Array(Uint8Array.from(NOT_FINITE).buffer);
    const { centre, reach } = this.range;
    for (let at = 0; at < values.length; at++) {
      if (!mask[at]) continue;
      const value = values[at] as number;
      const shade = clamp(Math.floor((((value - centre) / reach + 1) * SHADES) / 2), 0, SHADES - 1);
      pixels[at] = (Number.isFinite(value) ? this.#shades[shade] : notFinite) as number;
    }
    const context = context2d(width, height);
    context.putImageData(image, 0, 0);
    this.#images.set(tile, context.canvas);
    return context.canvas;
  }
}
