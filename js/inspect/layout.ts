import { checkTransferOptions } from '../checks.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { ModelTensor, TensorLocation } from '../location.js';
import { type Model, readerOf } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import type { SliceOptions, TensorLayout } from './types.js';

const WIDEST_FOLD = 1024;

/** Values held at a time from a longer read: a whole number of blocks of every type. */
export const CHUNK_VALUES = 2 ** 22;

/** A run of a tensor's elements, by flat index. */
export interface TensorRun {
  readonly tensor: ModelTensor;
  readonly first: number;
  readonly count: number;
}

export const elementCount = (shape: readonly number[]) => shape.reduce((count, size) => count * size, 1);

export const wholeTensor = (tensor: ModelTensor): TensorRun => ({
  tensor,
  first: 0,
  count: elementCount(tensor.shape),
});

/** How a tensor is shown as slices of rows and columns. It needs neither data nor `init()`. */
export function tensorLayout(
  location: Pick<TensorLocation, 'shape'> & Partial<TensorLocation>,
): TensorLayout {
  const shape = location?.shape;
  if (!Array.isArray(shape) || !shape.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw invalidArgument('Pass a tensor location, whose `shape` is an array of whole numbers.');
  }
  if (shape.length > 1) {
    return { width: shape.at(-1), height: shape.at(-2), depth: elementCount(shape.slice(0, -2)) };
  }
  const count = elementCount(shape);
  const width = Math.min(Math.ceil(Math.sqrt(count)), WIDEST_FOLD);
  return { width, height: count && Math.ceil(count / width), depth: 1 };
}

/** Returns `value` if it is a whole number from `least` to `most`. */
export function wholeNumber(option: string, value: number, least: number, most = Infinity): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  if (most < least) throw invalidArgument(`The tensor is empty, so no \`${option}\` is within it.`);
  const bounds = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalidArgument(`\`${option}\` must be a whole number ${bounds}, not ${String(value)}.`);
}

/** Returns `value` if it is two numbers in order, from `least` to `most`. */
export function orderedPair(
  value: readonly number[],
  least: number,
  most: number,
  rule: string,
): [number, number] {
  const [low = NaN, high = NaN] = Array.isArray(value) && value.length === 2 ? value : [];
  if ([low, high].every(Number.isFinite) && least <= low && low <= high && high <= most) return [low, high];
  throw invalidArgument(rule);
}

/** The tensor, if it can be decoded and the call is not aborted. */
export function readableTensor(model: Model, name: string, options: TransferOptions): ModelTensor {
  checkTransferOptions(options);
  options.signal?.throwIfAborted();
  const tensor = readerOf(model).find(name);
  const { problem } = tensor;
  if (problem) throw new TensorFerryError(problem.code, problem.message, { tensor: name });
  return tensor;
}

/** The slice that the options choose, and its elements. */
export function findSlice(model: Model, name: string, options: SliceOptions) {
  const tensor = readableTensor(model, name, options);
  const layout = tensorLayout(tensor);
  const slice = wholeNumber('slice', options.slice ?? 0, 0, layout.depth - 1);
  const count = elementCount(tensor.shape.slice(-2));
  return { tensor, layout, slice, first: slice * count, count };
}
