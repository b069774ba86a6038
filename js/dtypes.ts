// The type table, and the encoder.
import type { DtypeArrays } from './dtype-arrays.js';
import { invalidArgument } from './errors.js';
import { bytesOf } from './load/request.js';
import type { TypedArray } from './options.js';
import { check, parse, toRequest, wasm, withSlots } from './wasm.js';

declare module './wasm.js' {
  interface Bindings
    extends Record<'listDtypes' | 'dtypeInfo' | 'byteSize' | 'encode', (request: string) => Answer> {}
}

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

/** Describes a type, by its name in any case or by its ggml id. An unknown one is not an error. */
export function dtypeInfo(nameOrGgmlId: string | number): DtypeInfo {
  return parse(wasm().dtypeInfo(toRequest({ dtype: nameOrGgmlId })));
}

/** Every known type. */
export function dtypes(): DtypeInfo[] {
  return parse(wasm().listDtypes('{}'));
}

/** The stored size of `elements` values, which must be whole blocks. */
export function tensorByteSize(dtype: string | number, elements: number): number {
  const name = typeof dtype === 'number' ? dtypeInfo(dtype).name : dtype;
  return parse(wasm().byteSize(toRequest({ dtype: name, elements })));
}

/**
 * Stores floats as F64, F32, F16 or BF16, rounding to nearest even, or as Q8_0 or Q4_0 blocks, as ggml does.
 * A value that the type cannot hold is `F16_OVERFLOW`.
 */
export function encodeTensor(dtype: string, values: Float32Array): Uint8Array {
  if (values?.[Symbol.toStringTag] !== 'Float32Array')
    throw invalidArgument('The values must be a Float32Array.');
  const encode = (out: Uint8Array, elements: number) =>
    withSlots([out, bytesOf(values, 'The values')], (module) =>
      check(module.encode(toRequest({ dtype, elements }))),
    );
  encode(new Uint8Array(), 0); // Refuses other types before anything is allocated.
  const encoded = new Uint8Array(tensorByteSize(dtype, values.length));
  encode(encoded, values.length);
  return encoded;
}
