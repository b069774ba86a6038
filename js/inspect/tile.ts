import { flag } from '../checks.js';
import { TensorFerryError } from '../errors.js';
import { locateElement, readElements } from '../model/elements.js';
import { type Model, readerOf } from '../model/model.js';
import type { TypedArray } from '../options.js';
import { summarize } from './accumulators.js';
import { CHUNK_VALUES, elementCount, findSlice, wholeNumber } from './layout.js';
import type { ElementOptions, EmptyCell, TensorElement, Tile, TileOptions } from './types.js';

const DEFAULT_SAMPLES = 512;
const MOST_CELLS = 2 ** 26;
/** One read is bounded in ranges as well as values, so that any tile takes fixed memory beside its result. */
const BATCH_RANGES = 2 ** 16;

type Floats = Float32Array | Float64Array;
type Range = [first: number, count: number];

/** Crops a tile along one axis, and counts its samples. */
function axis(name: 'x' | 'y', extent: 'width' | 'height', options: TileOptions, size: number) {
  const start = wholeNumber(name, options[name] ?? 0, 0, Math.max(size - 1, 0));
  const step = wholeNumber(`step.${name}`, options.step?.[name] ?? 1, 1);
  const covered = wholeNumber(extent, options[extent] ?? DEFAULT_SAMPLES * step, 0);
  return { start, step, samples: Math.ceil(Math.min(covered, size - start) / step) };
}

/** The ranges, in batches, in which every `step`-th element is a sample. Each starts and ends on one. */
function* batches(rowStart: (row: number) => number, samples: number, width: number, step: number) {
  const longest = Math.ceil(CHUNK_VALUES / step);
  let batch: Range[] = [];
  let values = 0;
  for (let done = 0; done < samples; ) {
    const column = done % width;
    const taken = Math.min(longest, width - column, samples - done);
    const count = (taken - 1) * step + 1;
    batch.push([rowStart(Math.floor(done / width)) + column * step, count]);
    done += taken;
    values += count;
    if (done === samples || values >= CHUNK_VALUES || batch.length === BATCH_RANGES) {
      yield batch;
      batch = [];
      values = 0;
    }
  }
}

/** A rectangle of one slice. Only the blocks that its rows touch are decoded. */
export function readTile(model: Model, name: string, options?: TileOptions & { wide?: false }): Promise<Tile>;
export function readTile(
  model: Model,
  name: string,
  options: TileOptions & { wide: true },
): Promise<Tile<Float64Array>>;
export function readTile(model: Model, name: string, options?: TileOptions): Promise<Tile<Floats>>;
export async function readTile(model: Model, name: string, options: TileOptions = {}): Promise<Tile<Floats>> {
  const { layout, slice, first, count } = findSlice(model, name, options);
  const { start: x, step: stepX, samples: width } = axis('x', 'width', options, layout.width);
  const { start: y, step: stepY, samples: height } = axis('y', 'height', options, layout.height);
  if (width * height > MOST_CELLS) {
    const message = `A tile of ${width} by ${height} has over ${MOST_CELLS} cells. Read less, or pass \`step\`.`;
    throw new TensorFerryError('LIMIT_EXCEEDED', message, { tensor: name });
  }
  const rowStart = (row: number) => first + (y + row * stepY) * layout.width + x;
  // Only the last row of a folded vector can be short, so the cells that hold elements come first.
  const inLastRow = Math.max(Math.ceil((first + count - rowStart(height - 1)) / stepX), 0);
  const valid = height && (height - 1) * width + Math.min(width, inLastRow);

  const wide = flag(options.wide, 'wide');
  const values = new (wide ? Float64Array : Float32Array)(width * height);
  const { signal, onProgress } = options;
  let filled = 0;
  let loaded = 0;
  for (const batch of batches(rowStart, valid, width, stepX)) {
    const before = loaded;
    const samples = batch.reduce((sum, [, length]) => sum + Math.ceil(length / stepX), 0);
    const decoded = await readElements(readerOf(model), name, batch, {
      output: wide ? 'auto' : 'f32',
      signal,
      onProgress({ loadedBytes, totalBytes, ...rest }) {
        loaded = before + loadedBytes;
        // Later batches are taken to cost the same for each sample as this one.
        const left = Math.round((totalBytes * (valid - filled)) / samples);
        onProgress?.({ ...rest, loadedBytes: loaded, totalBytes: before + left });
      },
    });
    thin(decoded, batch, stepX, values.subarray(filled));
    filled += samples;
  }
  const { min, max } = summarize(values.subarray(0, valid));
  const mask = new Uint8Array(values.length).fill(1, 0, valid);
  return { x, y, slice, width, height, step: { x: stepX, y: stepY }, values, mask, valid, min, max };
}

function thin(decoded: TypedArray, ranges: readonly Range[], step: number, out: Floats): void {
  if (step === 1 && decoded instanceof Float32Array) {
    out.set(decoded);
    return;
  }
  let start = 0;
  let filled = 0;
  for (const [, length] of ranges) {
    for (let at = 0; at < length; at += step) out[filled++] = Number(decoded[start + at]);
    start += length;
  }
}

/** One element's value, and where its block is stored. */
export async function elementAt(
  model: Model,
  name: string,
  options: ElementOptions,
): Promise<TensorElement | EmptyCell> {
  const { tensor, layout, first } = findSlice(model, name, { ...options });
  const x = wholeNumber('x', options?.x, 0, layout.width - 1);
  const y = wholeNumber('y', options.y, 0, layout.height - 1);
  const place = { elementIndex: first + y * layout.width + x, elementCount: elementCount(tensor.shape) };
  if (place.elementIndex >= place.elementCount) return { value: NaN, valid: false, ...place };
  const { signal, onProgress } = options;
  const [value] = await readElements(readerOf(model), name, [[place.elementIndex, 1]], {
    signal,
    onProgress,
  });
  return {
    value: Number(value),
    ...(typeof value === 'bigint' && { integer: value }),
    valid: true,
    ...place,
    ...locateElement(readerOf(model), name, place.elementIndex),
  };
}
