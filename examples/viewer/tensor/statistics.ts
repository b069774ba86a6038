// The histogram and statistics of a slice.

import {
  exactPercentiles,
  type SliceHistogram,
  sliceHistogram,
  sliceStats,
  tensorLayout,
} from 'tensorferry/inspect';
import { downloadBytes } from '../open/opened.js';
import { type Bar, barChart } from '../ui/bar-chart.js';
import { el, facts } from '../ui/dom.js';
import { meteredJob } from '../ui/job.js';
import { digitsFor, formatCount, formatShare, formatValue } from '../ui/numbers.js';
import type { Subject } from './field.js';

const BINS = 64;

function histogramChart({ bins, maxBin, rangeMin, rangeMax, clippedLow, clippedHigh }: SliceHistogram) {
  const width = rangeMax / bins.length - rangeMin / bins.length;
  const edges = Array.from({ length: bins.length + 1 }, (_, index) => rangeMin + width * index);
  const digits = digitsFor(edges, 4 * width);
  const edge = (index: number) => formatValue(edges[index] as number, digits);
  const bars = Array.from(
    bins,
    (count, index): Bar => ({
      height: maxBin && count / maxBin,
      tone: rangeMin + width * (index + 0.5) < 0 ? 'below' : 'above',
      describe: () => [`${edge(index)} to ${edge(index + 1)}: ${formatCount(count)}`],
    }),
  );
  const clipped = clippedLow + clippedHigh;
  return barChart('Histogram', bars, [
    edge(0),
    clipped ? `${formatCount(clipped)} outside` : '',
    edge(bins.length),
  ]);
}

export function statistics({ opened, tensor }: Subject, slice: number, signal: AbortSignal): HTMLElement {
  const exact = exactPercentiles(tensor);
  // Where percentiles are not exact, one pass finds the range and the next fills the bins.
  const bytes = ((exact ? 1 : 2) * downloadBytes(opened, tensor)) / tensorLayout(tensor).depth;
  return meteredJob('Compute', bytes, signal, async (transfer) => {
    // The histogram leaves the statistics with the model. It is refused for values too far apart to subtract.
    const histogram = await sliceHistogram(opened.model, tensor.name, {
      slice,
      bins: BINS,
      ...transfer,
    }).catch((error) => (error.code === 'INVALID_ARGUMENT' ? undefined : Promise.reject(error)));
    const stats = await sliceStats(opened.model, tensor.name, { slice, ...transfer });
    const { mean, std, min, max, pLower, pUpper } = stats;
    const digits = std > 0 ? digitsFor([mean, min, max, pLower, pUpper], std, 5) : 5;
    const percentile = (value: number) => (exact ? formatValue(value, digits) : `≈ ${formatValue(value, 4)}`);
    const table = facts({
      Mean: formatValue(mean, digits),
      'Standard deviation': formatValue(std),
      Minimum: formatValue(min, digits),
      Maximum: formatValue(max, digits),
      '1st percentile': percentile(pLower),
      '99th percentile': percentile(pUpper),
      Zeros: `${formatCount(stats.zeroCount)} (${formatShare(stats.zeroCount, stats.valid)})`,
      NaN: formatCount(stats.nanCount),
      Infinite: formatCount(stats.infCount),
    });
    return el('div', {}, stats.valid > 0 && histogram && histogramChart(histogram), table);
  });
}
