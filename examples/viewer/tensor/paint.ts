// Draws one frame of the heat map.
import { formatValue } from '../ui/numbers.js';
import type { Camera, Point } from './camera.js';
import type { ColourScale } from './colours.js';
import type { Tiles } from './tiles.js';

/** From this many pixels a cell, each shows its value. */
const LABELLED_ZOOM = 56;
/** The marker around a cell is at least this many pixels wide. */
const SMALLEST_MARKER = 9;

export function paint(
  canvas: HTMLCanvasElement,
  camera: Camera,
  tiles: Tiles,
  scale?: ColourScale,
  marked?: Point,
) {
  const ratio = devicePixelRatio;
  canvas.width = Math.round(camera.width * ratio);
  canvas.height = Math.round(camera.height * ratio);
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.scale(ratio, ratio);
  context.imageSmoothingEnabled = false;
  const { left, top, right, bottom } = camera.region;

  /** On whole device pixels, so that no seam shows between tiles. */
  function box(x0: number, y0: number, x1: number, y1: number): [number, number, number, number] {
    const snap = (pixels: number) => Math.round(pixels * ratio) / ratio;
    const from = camera.toPixel({ x: x0, y: y0 });
    const to = camera.toPixel({ x: x1, y: y1 });
    const length = (start: number, end: number) => Math.max(snap(end) - snap(start), 1 / ratio);
    return [snap(from.x), snap(from.y), length(from.x, to.x), length(from.y, to.y)];
  }

  context.fillStyle = '#8882';
  context.fillRect(...box(left, top, right, bottom));
  if (!scale) return;
  for (const tile of tiles.inSight(camera)) {
    const { x, y, width, height, step } = tile;
    const area = box(
      x,
      y,
      Math.min(x + width * step.x, camera.layout.width),
      Math.min(y + height * step.y, camera.layout.height),
    );
    context.drawImage(scale.image(tile), ...area);
  }

  if (camera.zoom >= LABELLED_ZOOM) {
    context.font = `${Math.min(camera.zoom / 5.6, 14)}px ui-monospace, monospace`;
    context.textAlign = 'center';
    context.textBaseline = 'middle';
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const value = tiles.valueAt({ x, y });
        if (value === undefined) continue;
        const centre = camera.toPixel({ x: x + 0.5, y: y + 0.5 });
        context.fillStyle = scale.inkOn(value);
        context.fillText(formatValue(value, scale.digits), centre.x, centre.y, camera.zoom - 4);
      }
    }
  }

  if (!marked) return;
  const centre = camera.toPixel({ x: marked.x + 0.5, y: marked.y + 0.5 });
  const size = Math.max(camera.zoom, SMALLEST_MARKER);
  for (const [colour, lineWidth] of [
    ['#fff', 4],
    ['#000', 2],
  ] as const) {
    Object.assign(context, { strokeStyle: colour, lineWidth });
    context.strokeRect(centre.x - size / 2, centre.y - size / 2, size, size);
  }
}
