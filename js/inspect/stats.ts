import type { Model } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import { wasm } from '../wasm.js';
import { type Statistics, withHandle } from './accumulators.js';
import { feedSinks } from './feed.js';
import { findSlice, orderedPair, type TensorRun } from './layout.js';
import { inTurn } from './turns.js';
import type { SliceStats, StatsOptions } from './types.js';

type Percentiles = NonNullable<StatsOptions['percentiles']>;

const USUAL_PERCENTILES: Percentiles = [1, 99];

const caches = new WeakMap<Model, Map<string, SliceStats>>();

function cacheOf(model: Model): Map<string, SliceStats> {
  const cache = caches.get(model) ?? new Map<string, SliceStats>();
  caches.set(model, cache);
  return cache;
}

const keyOf = ({ tensor, first, count }: TensorRun, percentiles = USUAL_PERCENTILES) =>
  `${first} ${count} ${percentiles} ${tensor.name}`;

/** @internal */
export function readStats(statistics: Statistics, [lower, upper] = USUAL_PERCENTILES): SliceStats {
  return {
    ...statistics.summary(),
    pLower: statistics.percentile(lower),
    pUpper: statistics.percentile(upper),
  };
}

/** The statistics that an earlier pass has left with the model. */
export function knownStats(model: Model, run: TensorRun, percentiles?: Percentiles): SliceStats | undefined {
  return cacheOf(model).get(keyOf(run, percentiles));
}

/** Makes one pass over a run, and keeps its statistics with the model. @internal */
export async function gatherStats(
  model: Model,
  run: TensorRun,
  statistics: Statistics,
  { percentiles, signal, onProgress }: TransferOptions & Pick<StatsOptions, 'percentiles'>,
): Promise<SliceStats> {
  await feedSinks(model, [run], { sink: () => statistics, signal, onProgress });
  const stats = readStats(statistics, percentiles);
  cacheOf(model).set(keyOf(run, percentiles), stats);
  return stats;
}

/** The statistics of one slice, from one streaming pass. The result is kept with the model for the next call. */
export async function sliceStats(
  model: Model,
  name: string,
  options: StatsOptions = {},
): Promise<SliceStats> {
  const run = findSlice(model, name, options);
  const rule = '`percentiles` must be [lower, upper], in that order, each from 0 to 100.';
  const percentiles = orderedPair(options.percentiles ?? USUAL_PERCENTILES, 0, 100, rule);
  const measure = async () =>
    knownStats(model, run, percentiles) ??
    withHandle(new (wasm().Statistics)(run.count), (statistics) =>
      gatherStats(model, run, statistics, { ...options, percentiles }),
    );
  return {
    ...(knownStats(model, run, percentiles) ??
      (await inTurn(model, options.signal, measure, keyOf(run, percentiles)))),
  };
}
