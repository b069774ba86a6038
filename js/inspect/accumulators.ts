// The C++ accumulators of wasm/inspect_bindings.cpp.
import { bytesOf } from '../load/request.js';
import type { TypedArray } from '../options.js';
import { type Handle, wasm, withSlots } from '../wasm.js';
import type { SliceStats } from './types.js';

interface Statistics extends Handle {
  take(count: number, wide: boolean): void;
  report(lower: number, upper: number): void;
}

declare module '../wasm.js' {
  interface Bindings {
    /** Samples the first `count` positions for percentiles. */
    Statistics: new (
      count: number,
    ) => Statistics;
    Histogram: new (bins: number, low: number, high: number) => Handle & { report(): void };
    Comparison: new () => Handle & Pick<Statistics, 'take'> & { report(): void };
  }
}

export const asBytes = (array: TypedArray): Uint8Array => bytesOf(array, 'An array');

/** Gives an accumulator one array, or one for each side of a comparison. */
export function feed(accumulator: Pick<Statistics, 'take'>, ...arrays: [TypedArray, ...TypedArray[]]): void {
  const wide = !arrays.every((array) => array instanceof Float32Array);
  const slots = arrays.map((array) => asBytes(wide ? toDoubles(array) : array));
  withSlots(slots, () => accumulator.take(arrays[0].length, wide));
}

function toDoubles(array: TypedArray): Float64Array {
  if (array instanceof BigInt64Array || array instanceof BigUint64Array)
    return Float64Array.from(array, Number);
  return array instanceof Float64Array ? array : new Float64Array(array);
}

/** Names the first doubles that `report` writes, and returns the `extra` ones after them too. */
export function readReport<Field extends string>(
  fields: readonly Field[],
  report: () => void,
  extra = 0,
): [named: Record<Field, number>, rest: Float64Array] {
  const doubles = new Float64Array(fields.length + extra);
  withSlots([asBytes(doubles)], report);
  const named = Object.fromEntries(fields.map((field, index) => [field, doubles[index]]));
  return [named as Record<Field, number>, doubles.subarray(fields.length)];
}

export function readStats(statistics: Statistics, lower: number, upper: number): SliceStats {
  return readReport(
    ['valid', 'min', 'max', 'mean', 'std', 'zeroCount', 'nanCount', 'infCount', 'pLower', 'pUpper'],
    () => statistics.report(lower, upper),
  )[0];
}

/** The statistics of values in hand, with the extremes in place of percentiles. */
export function arrayStats(values: TypedArray): SliceStats {
  const statistics = new (wasm().Statistics)(0);
  try {
    feed(statistics, values);
    return readStats(statistics, 0, 100);
  } finally {
    statistics.delete();
  }
}
