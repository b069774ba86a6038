// Bytes in hand, to CPU arrays.
import type { ArrayOfDtype } from './dtypes.js';
import { allocate, arrayType, checkOut } from './load/arrays.js';
import { createLoad, type Load } from './load/bindings.js';
import { bytesOf, planJob, requestInHand, type TensorRequest } from './load/request.js';
import type { TensorLocation } from './location.js';
import type { BytesLike, CPUOptions, TypedArray } from './options.js';
import type { ArrayFor } from './results.js';
import { check, withSlots } from './wasm.js';

/** Kept between calls, by `q4kLayout`, so that a small tensor does not pay for setting one up. */
const loads = new Map<unknown, Load>();

function overlaps(a: Uint8Array, b: Uint8Array): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.length && b.byteOffset < a.byteOffset + a.length
  );
}

export function decodeInHand(
  request: TensorRequest & { inHand: Uint8Array[] },
  { out, q4kLayout }: CPUOptions,
): TypedArray {
  const load = loads.get(q4kLayout) ?? createLoad({ destination: 'array', q4kLayout });
  loads.set(q4kLayout, load);
  try {
    const [form] = planJob(load, request).forms;
    const stored = request.inHand[0] as Uint8Array;
    if (out) checkOut(out, form, request.fields.name);
    else if (form.asStored && stored.length === stored.buffer.byteLength)
      return new (arrayType(form))(stored.buffer);
    const array = out ?? allocate(form, request.fields.name);
    const written = bytesOf(array, '`out`');
    // Decoding in place would overwrite bytes before they are read.
    const inputs = request.inHand.map((bytes) => (overlaps(bytes, written) ? bytes.slice() : bytes));
    withSlots([written, ...inputs], () => check(load.fill(0)));
    return array;
  } finally {
    load.clear();
  }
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
  options?: CPUOptions,
): TypedArray {
  const request = requestInHand(bytesOf(shardData, '`shardData`', name), location, name, options?.companions);
  request.fields.output = options?.output;
  return decodeInHand(request, options ?? {});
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
