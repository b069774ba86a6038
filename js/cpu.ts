// Bytes in hand, to CPU arrays.
import type { SelectedRuns } from '../wasm/prebuilt/tensorferry.js';
import { bytesOf, isAbsent, isWholeNumber, record, refuseOptions } from './checks.js';
import type { ArrayOfDtype } from './dtypes.js';
import { ArrayDestination, allocate, arrayType, checkOut } from './load/arrays.js';
import { InHand } from './load/in-hand.js';
import { PlannedLoad } from './load/planned.js';
import { selectedRuns } from './load/selection.js';
import { cpuSettings } from './load/settings.js';
import { convert, findDtype } from './load/table.js';
import type { TensorLocation } from './location.js';
import type { BytesLike, CPUOptions, TypedArray } from './options.js';
import type { ArrayFor } from './results.js';
import { check, wasm, withSlots } from './wasm.js';

/** Decoding in place would overwrite bytes before they are read. */
function apartFrom(written: Uint8Array, bytes: Uint8Array): Uint8Array {
  const overlaps =
    bytes.buffer === written.buffer &&
    bytes.byteOffset < written.byteOffset + written.length &&
    written.byteOffset < bytes.byteOffset + bytes.length;
  return overlaps ? bytes.slice() : bytes;
}

const isWholeBuffer = (bytes: Uint8Array) => bytes.length === bytes.buffer.byteLength;

/** @internal */
export function decodeInHand(held: InHand, options: CPUOptions, part: SelectedRuns | undefined): TypedArray {
  const load = PlannedLoad.inHand(held, cpuSettings('array', options.q4kLayout), options.output, part);
  const runner = new (wasm().Runner)(load.planner);
  try {
    const destination = new ArrayDestination(options.out);
    destination.start(load);
    const { isUnchanged, forms } = load.planOf(0);
    const stored = held.bytes as Uint8Array;
    if (!options.out && isUnchanged && isWholeBuffer(stored)) return new (arrayType(forms[0]))(stored.buffer);
    destination.open(0);
    const written = destination.buffers[0] as Uint8Array;
    const runSteps = () => {
      for (let step = 0; step < load.planner.stepCount(); step++) check(runner.run(step, -1) >= 0);
    };
    withSlots(
      held.inputs.map((bytes) => apartFrom(written, bytes)),
      runSteps,
      destination.buffers,
    );
    return destination.take(0);
  } finally {
    runner.delete();
    load.delete();
  }
}

/** The count of values, if `bytes` are just rows of whole blocks, with no `storage` or the like. Else 0. */
function plainCount(bytes: Uint8Array, location: TensorLocation, blockSize: number, blockBytes: number) {
  const { shape, size = bytes.length, bigEndian, layout = 'row' } = location;
  for (const key in location) {
    if (key !== 'shape' && typeof location[key as keyof TensorLocation] === 'object') return 0;
  }
  if (bigEndian !== undefined || layout !== 'row') return 0;
  if (!Array.isArray(shape) || shape.length > 8) return 0;
  let count = 1;
  for (const dimension of shape) count *= isWholeNumber(dimension) ? dimension : 0;
  if (!count || shape[shape.length - 1] % blockSize) return 0;
  return size === bytes.length && (count / blockSize) * blockBytes === size ? count : 0;
}

/**
 * A plan takes longer than decoding some thousands of values, and a plain tensor needs none. Undefined for any
 * other, and for a location with a fault, which the plan then reports.
 */
function decodePlain(
  bytes: Uint8Array,
  location: TensorLocation,
  name: string | undefined,
  options: CPUOptions,
) {
  const { output = 'auto', out, companions, q4kLayout, rows, rowIndices, expert, experts } = options;
  if (!isAbsent(companions ?? q4kLayout ?? rows ?? rowIndices ?? expert ?? experts)) return undefined;
  const from = findDtype(location?.dtype);
  if (!from?.decodable || from.needsCompanions || from.keepsItsType || typeof (name ?? '') !== 'string')
    return undefined;
  const count = plainCount(bytes, location, from.blockSize, from.blockBytes);
  const narrows = output === 'f16';
  const to = findDtype(narrows ? 'F16' : 'F32');
  if (!count || !to || !(narrows || output === 'auto' || output === 'f32')) return undefined;

  const form = { array: narrows ? 'Uint16Array' : 'Float32Array', byteLength: count * to.blockBytes };
  checkOut(out, form, name);
  if (!out && from === to && isWholeBuffer(bytes)) return new (arrayType(form))(bytes.buffer);
  const array = out ?? allocate(form, name);
  const written = new Uint8Array(array.buffer, array.byteOffset, form.byteLength);
  if (from === to) written.set(bytes);
  else convert(from, apartFrom(written, bytes), to, written, count, name);
  return array;
}

/**
 * Decodes a tensor's stored bytes, synchronously. Where nothing needs converting and `shardData` is a whole
 * `ArrayBuffer`, the result is a view of that buffer rather than a copy.
 */
export function loadTensorToCPU<
  Dtype extends string,
  const Options extends CPUOptions = Record<never, never>,
>(
  shardData: BytesLike,
  location: TensorLocation<Dtype>,
  name?: string,
  options?: Options,
): ArrayFor<Options, Options extends { companions: object } ? Float32Array : ArrayOfDtype<Dtype>>;
export function loadTensorToCPU(
  shardData: BytesLike,
  location: TensorLocation,
  name?: string,
  given?: CPUOptions,
): TypedArray {
  const bytes = bytesOf(shardData, '`shardData`', name);
  const options = record(given, 'options');
  refuseOptions(options, ['target'], 'loadTensorToCPU');
  return (
    decodePlain(bytes, location, name, options) ??
    decodeInHand(new InHand(bytes, location, name, options.companions), options, selectedRuns(options, name))
  );
}

function widen(bits: BytesLike, dtype: 'F16' | 'BF16'): Float32Array {
  return loadTensorToCPU(bits, { dtype, shape: [Math.floor(bytesOf(bits, 'The input').length / 2)] });
}

/** Widens bfloat16 bits, such as a `Uint16Array`, exactly. */
export function convertBF16ToF32CPU(bits: BytesLike): Float32Array {
  return widen(bits, 'BF16');
}

/** Widens IEEE half bits, such as a `Uint16Array`, exactly. */
export function convertF16ToF32CPU(bits: BytesLike): Float32Array {
  return widen(bits, 'F16');
}
