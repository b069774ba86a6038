import { invalidArgument } from '../errors.js';
import { scanElements } from '../model/elements.js';
import { type Model, readerOf } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import { wasm } from '../wasm.js';
import { readReport } from './accumulators.js';
import { findSlice, orderedPair, wholeNumber } from './layout.js';
import { runStats } from './stats.js';
import { inTurn } from './turns.js';
import type { HistogramOptions, SliceHistogram } from './types.js';

const MOST_BINS = 65536;

/** A histogram of one slice, from one streaming pass. Without `range`, it first needs `sliceStats`. */
export async function sliceHistogram(
  model: Model,
  name: string,
  options: HistogramOptions = {},
): Promise<SliceHistogram> {
  const { slice, first, count } = findSlice(model, name, options);
  const binCount = wholeNumber('bins', options.bins ?? 64, 1, MOST_BINS);
  const nextPass = passes(options);

  let range = options.range;
  if (!range) {
    const { valid, pLower, pUpper } = await runStats(model, name, { first, count }, nextPass(1));
    range = valid ? [pLower, pUpper] : [0, 1];
  }
  const [low, high] = orderedPair(
    range,
    -Infinity,
    Infinity,
    '`range` must be [min, max], finite and in that order.',
  );
  if (high - low === Infinity)
    throw invalidArgument('The range is too wide to divide; pass a narrower `range`.');

  return inTurn(model, options.signal, async () => {
    const histogram = new (wasm().Histogram)(binCount, low, high);
    try {
      await scanElements(readerOf(model), name, [[first, count]], histogram, nextPass(0));
      const fields = ['rangeMin', 'rangeMax', 'zeroCount', 'clippedLow'] as const;
      const [totals, counts] = readReport(fields, () => histogram.report(), binCount + 1);
      const bins = counts.slice(0, binCount);
      const total = bins.reduce((sum, bin) => sum + bin);
      const maxBin = bins.reduce((most, bin) => Math.max(most, bin));
      return { slice, bins, total, maxBin, ...totals, clippedHigh: counts[binCount] as number };
    } finally {
      histogram.delete();
    }
  });
}

/** Gives the options for each pass over the same bytes, so that they report one rising count between them. */
function passes({ signal, onProgress }: TransferOptions): (passesToCome: number) => TransferOptions {
  let loaded = 0;
  return (passesToCome) => {
    const before = loaded;
    return {
      signal,
      onProgress({ loadedBytes, totalBytes, tensor }) {
        loaded = before + loadedBytes;
        onProgress?.({ loadedBytes: loaded, totalBytes: before + totalBytes * (1 + passesToCome), tensor });
      },
    };
  };
}
