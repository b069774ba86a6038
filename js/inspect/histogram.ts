import { invalidArgument } from '../errors.js';
import type { Model } from '../model/model.js';
import { wasm } from '../wasm.js';
import { type Histogram, withHandle } from './accumulators.js';
import { exactPercentiles, sizeOfRuns } from './describe.js';
import { feedSinks } from './feed.js';
import { findSlice, orderedPair, wholeNumber } from './layout.js';
import { JointProgress } from './progress.js';
import { gatherStats, knownStats, sliceStats } from './stats.js';
import { inTurn } from './turns.js';
import type { HistogramOptions, SliceHistogram, SliceStats } from './types.js';

const MOST_BINS = 65536;

type Range = NonNullable<HistogramOptions['range']>;

function checkedRange(range: Range): Range {
  const rule = '`range` must be [min, max], finite and in that order.';
  const [low, high] = orderedPair(range, -Infinity, Infinity, rule);
  if (high - low < Infinity) return [low, high];
  throw invalidArgument('The range is too wide to divide; pass a narrower `range`.');
}

const usualRange = ({ valid, pLower, pUpper }: SliceStats) => checkedRange(valid ? [pLower, pUpper] : [0, 1]);

/**
 * A histogram of one slice. Where percentiles are exact, the counts that give them give the bins too, in the same
 * pass. Other slices take one pass to find the range, if it is not given, and one to fill the bins.
 */
export async function sliceHistogram(
  model: Model,
  name: string,
  options: HistogramOptions = {},
): Promise<SliceHistogram> {
  const run = findSlice(model, name, options);
  const { slice } = run;
  const { signal, onProgress } = options;
  const binCount = wholeNumber('bins', options.bins ?? 64, 1, MOST_BINS);
  const given = options.range && checkedRange(options.range);

  const histogramOf = ([low, high]: Range, fill: (histogram: Histogram) => unknown) =>
    withHandle(new (wasm().Histogram)(binCount, low, high), async (histogram) => {
      await fill(histogram);
      const counts = histogram.counts();
      const bins = counts.slice(1, -1);
      const total = bins.reduce((sum, bin) => sum + bin);
      const maxBin = bins.reduce((most, bin) => Math.max(most, bin));
      const clipped = { clippedLow: counts[0] as number, clippedHigh: counts.at(-1) as number };
      return { slice, bins, total, maxBin, ...histogram.totals(), ...clipped };
    });

  if (exactPercentiles(run.tensor)) {
    return inTurn(model, signal, () =>
      withHandle(new (wasm().Statistics)(run.count), async (statistics) => {
        const stats = await gatherStats(model, run, statistics, { signal, onProgress });
        return histogramOf(given ?? usualRange(stats), (histogram) => histogram.bin(statistics));
      }),
    );
  }
  const bytes = sizeOfRuns(model, [run]);
  const progress = new JointProgress(given || knownStats(model, run) ? bytes : 2 * bytes, onProgress);
  const nextPass = () => ({ signal, onProgress: progress.part(bytes) });
  const range = given ?? usualRange(await sliceStats(model, name, { slice, ...nextPass() }));
  return inTurn(model, signal, () =>
    histogramOf(range, (histogram) => feedSinks(model, [run], { sink: () => histogram, ...nextPass() })),
  );
}
