// The histogram and statistics of a slice.
import type { ModelTensor } from 'tensorferry';
import { type SliceHistogram, sliceHistogram, sliceStats, tensorLayout } from 'tensorferry/inspect';
import { downloadBytes, type Opened } from '../open/opened.js';
import { el, facts, note } from '../ui/dom.js';
import { meteredJob } from '../ui/job.js';
import { counted, formatCount, formatShare, formatValue } from '../ui/numbers.js';

const BINS = 64;
/** One pass finds the range, and the next fills the bins. */
const PASSES = 2;

function histogramChart({
  bins,
  maxBin,
  rangeMin,
  rangeMax,
  clippedLow,
  clippedHigh,
}: SliceHistogram): HTMLElement {
  const edge = (index: number) => rangeMin + ((rangeMax - rangeMin) * index) / bins.length;
  const bars = Array.from(bins, (count, index) => {
    const title = `${formatValue(edge(index), 3)} to ${formatValue(edge(index + 1), 3)}: ${counted(count, 'value')}`;
    const bar = el('span', { title, class: edge(index + 0.5) < 0 ? 'below' : 'above' });
    bar.style.height = `${maxBin && (100 * count) / maxBin}%`;
    return bar;
  });
  const [low, high] = [formatValue(rangeMin, 3), formatValue(rangeMax, 3)];
  const clipped = clippedLow + clippedHigh;
  return el(
    'figure',
    {},
    el('div', { class: 'histogram', role: 'img', 'aria-label': `Histogram from ${low} to ${high}` }, ...bars),
    el('figcaption', {}, note(low), clipped > 0 && note(`${formatCount(clipped)} outside`), note(high)),
  );
}

export function statistics(
  opened: Opened,
  tensor: ModelTensor,
  slice: number,
  signal: AbortSignal,
): HTMLElement {
  const bytes = (PASSES * downloadBytes(opened, tensor)) / tensorLayout(tensor).depth;
  return meteredJob('Compute', bytes, signal, async ({ signal, onProgress }) => {
    const pass = (index: number) => ({
      slice,
      signal,
      onProgress: (progress: Parameters<typeof onProgress>[0]) =>
        onProgress({
          ...progress,
          loadedBytes: (index * progress.totalBytes + progress.loadedBytes) / PASSES,
        }),
    });
    const stats = await sliceStats(opened.model, tensor.name, pass(0));
    const histogram =
      stats.valid > 0 && (await sliceHistogram(opened.model, tensor.name, { ...pass(1), bins: BINS }));
    const table = facts({
      Mean: formatValue(stats.mean),
      'Standard deviation': formatValue(stats.std),
      Minimum: formatValue(stats.min),
      Maximum: formatValue(stats.max),
      '1st percentile': formatValue(stats.pLower, 3),
      '99th percentile': formatValue(stats.pUpper, 3),
      Zeros: `${formatCount(stats.zeroCount)} (${formatShare(stats.zeroCount, stats.valid)})`,
      NaN: formatCount(stats.nanCount),
      Infinite: formatCount(stats.infCount),
    });
    return el('div', {}, histogram && histogramChart(histogram), table);
  });
}
