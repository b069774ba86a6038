import { scanElements } from '../model/elements.js';
import { type Model, readerOf } from '../model/model.js';
import { wasm } from '../wasm.js';
import { readStats } from './accumulators.js';
import { findSlice, orderedPair, type Run } from './layout.js';
import { inTurn } from './turns.js';
import type { SliceStats, StatsOptions } from './types.js';

const caches = new WeakMap<Model, Map<string, SliceStats>>();

/** The statistics of one slice, from one streaming pass. The result is kept with the model for the next call. */
export async function sliceStats(
  model: Model,
  name: string,
  options: StatsOptions = {},
): Promise<SliceStats> {
  return runStats(model, name, findSlice(model, name, options), options);
}

/** The same for any run of a tensor's elements. */
export async function runStats(
  model: Model,
  name: string,
  { first, count }: Run,
  { percentiles = [1, 99], signal, onProgress }: StatsOptions,
): Promise<SliceStats> {
  const rule = '`percentiles` must be [lower, upper], in that order, each from 0 to 100.';
  const [lower, upper] = orderedPair(percentiles, 0, 100, rule);
  const cache = caches.get(model) ?? new Map<string, SliceStats>();
  caches.set(model, cache);
  const key = `${first} ${count} ${lower} ${upper} ${name}`;

  async function measure(): Promise<SliceStats> {
    const statistics = new (wasm().Statistics)(count);
    try {
      await scanElements(readerOf(model), name, [[first, count]], statistics, { signal, onProgress });
      const stats = readStats(statistics, lower, upper);
      cache.set(key, stats);
      return stats;
    } finally {
      statistics.delete();
    }
  }
  return {
    ...(cache.get(key) ?? (await inTurn(model, signal, async () => cache.get(key) ?? measure(), key))),
  };
}
