// The type table, and the encoder.

import { bytesOf, isWholeNumber } from './checks.js';
import type { DtypeArrays } from './dtype-arrays.js';
import { invalidArgument, TensorFerryError } from './errors.js';
import { allDtypes, convert, type Dtype, findDtype } from './load/table.js';
import type { TypedArray } from './options.js';

/** The name of a type that has a size. */
export type DtypeName = keyof DtypeArrays;

/** The array that `output: 'auto'` gives for a type. */
export type ArrayOfDtype<Name extends string> =
  Uppercase<Name> extends DtypeName
    ? DtypeArrays[Uppercase<Name>]
    : Uppercase<Name> extends 'Q4_K_M'
      ? Float32Array
      : TypedArray;

/** What is known about a type. */
export interface DtypeInfo {
  readonly name: string;
  /** Absent for types that ggml does not have. */
  readonly ggmlId?: number;
  /** Values in a block; absent for unknown and retired types. */
  readonly blockSize?: number;
  /** Bytes in a block; absent for unknown and retired types. */
  readonly blockBytes?: number;
  /** True for every type in the table, retired ones included. */
  readonly known: boolean;
  readonly quantized: boolean;
  readonly decodable: boolean;
  /** Whether it is bare codes, which only a tensor of scales turns into values. */
  readonly needsCompanions: boolean;
  /** The name of the typed array that `output: 'auto'` gives. */
  readonly array?: string;
}

function publicInfo({ name, ggmlId, blockSize, blockBytes, array, ...flags }: Dtype): DtypeInfo {
  const { decodable, quantized, needsCompanions } = flags;
  return {
    name,
    ...(ggmlId >= 0 && { ggmlId }),
    ...(blockSize && { blockSize, blockBytes }),
    known: true,
    decodable,
    quantized,
    needsCompanions,
    ...(blockSize && { array }),
  };
}

/** Describes a type, by its name in any case or by its ggml id. An unknown one is not an error. */
export function dtypeInfo(nameOrGgmlId: string | number): DtypeInfo {
  const isId = isWholeNumber(nameOrGgmlId);
  const dtype = isId ? allDtypes().find(({ ggmlId }) => ggmlId === nameOrGgmlId) : findDtype(nameOrGgmlId);
  if (dtype) return publicInfo(dtype);
  const unknown = { known: false, decodable: false, quantized: false, needsCompanions: false };
  if (isId) return { name: `UNKNOWN_${nameOrGgmlId}`, ggmlId: nameOrGgmlId, ...unknown };
  return { name: typeof nameOrGgmlId === 'string' ? nameOrGgmlId : '', ...unknown };
}

/** Every known type. */
export function dtypes(): DtypeInfo[] {
  return allDtypes().map(publicInfo);
}

function sizedDtype(name: string): Dtype {
  const dtype = findDtype(name);
  if (dtype?.blockSize) return dtype;
  const message = `The type ${JSON.stringify(`${name}`)} is ${dtype ? 'retired' : 'unknown'}. dtypes() lists those that have a size.`;
  throw new TensorFerryError('UNSUPPORTED_DTYPE', message);
}

/** The stored size of `elements` values, which must be whole blocks. */
export function tensorByteSize(dtype: string | number, elements: number): number {
  const { name, blockSize, blockBytes } = sizedDtype(
    typeof dtype === 'number' ? dtypeInfo(dtype).name : dtype,
  );
  if (isWholeNumber(elements) && elements % blockSize)
    throw new TensorFerryError(
      'SIZE_MISMATCH',
      `${elements} values are not whole ${name} blocks of ${blockSize}.`,
    );
  const size = isWholeNumber(elements) ? (elements / blockSize) * blockBytes : undefined;
  if (isWholeNumber(size)) return size;
  throw invalidArgument('The count, and its size, must be whole numbers below 2^53.');
}

/**
 * Stores floats as F64, F32, F16 or BF16, rounding to nearest even, or as Q8_0 or Q4_0 blocks, as ggml does.
 * A value that the type cannot hold is `F16_OVERFLOW`.
 */
export function encodeTensor(dtype: string, values: Float32Array): Uint8Array {
  if (values?.[Symbol.toStringTag] !== 'Float32Array')
    throw invalidArgument('The values must be a Float32Array.');
  const encode = (out: Uint8Array, count: number) =>
    convert(sizedDtype('F32'), bytesOf(values, 'The values'), sizedDtype(dtype), out, count);
  encode(new Uint8Array(), 0); // Refuses other types before anything is allocated.
  const encoded = new Uint8Array(tensorByteSize(dtype, values.length));
  encode(encoded, values.length);
  return encoded;
}
