// C++'s type table, read once, and the conversions that need no plan.
import type { DtypeRecord } from '../../wasm/prebuilt/tensorferry.js';
import { check, wasm, withSlots } from '../wasm.js';

export interface Dtype extends DtypeRecord {
  readonly index: number;
}

let table: Dtype[] | undefined;
/** Each spelling that has been found. */
const byName = new Map<string, Dtype>();

export function allDtypes(): readonly Dtype[] {
  table ??= Array.from({ length: wasm().dtypeCount() }, (_, index) => ({
    ...wasm().describeDtype(index),
    index,
  }));
  return table;
}

/** By its name or an alias, in any case. */
export function findDtype(name: unknown): Dtype | undefined {
  if (typeof name !== 'string') return undefined;
  const dtype = byName.get(name) ?? allDtypes()[wasm().dtypeIndex(name)];
  if (dtype) byName.set(name, dtype);
  return dtype;
}

/** Writes `count` values, whole blocks of both types, from one array to the other. Errors name `tensor`. */
export function convert(
  from: Dtype,
  stored: Uint8Array,
  to: Dtype,
  out: Uint8Array,
  count: number,
  tensor?: string,
) {
  if (withSlots([out, stored], (module) => module.convert(from.index, to.index, count))) return;
  if (tensor) wasm().blameTensor(tensor);
  check(false);
}
