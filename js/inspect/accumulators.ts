// The C++ accumulators of wasm/inspect_bindings.cpp.
import { type Handle, wasm, withSlots } from '../wasm.js';
import type { ValueSummary } from './types.js';

/** @internal */
export type { Histogram, Pairings, Statistics, ValueSink } from '../../wasm/prebuilt/tensorferry.js';

/** The summary of values in hand. */
export function summarize(values: Float32Array | Float64Array): ValueSummary {
  const summarizer = new (wasm().Summarizer)();
  try {
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    withSlots([bytes], () => summarizer.take(values.length, values instanceof Float64Array));
    return summarizer.summary();
  } finally {
    summarizer.delete();
  }
}

/** Lends an accumulator to `work`, and then frees it. */
export async function withHandle<Accumulator extends Handle, T>(
  accumulator: Accumulator,
  work: (accumulator: Accumulator) => Promise<T>,
): Promise<T> {
  try {
    return await work(accumulator);
  } finally {
    accumulator.delete();
  }
}
