// Chooses the values that the ends of the colour scale stand for.
import type { AnyTile } from './field.js';

const SAMPLES = 20_000;
/** The share of a tile's values that may lie beyond each end, so that a few outliers do not wash out the rest. */
const TAIL = 0.005;
/** Colours stay as they are while the visitor pans, unless a tile reaches this many times as far. */
const TOLERATED = 2;

/** Colours run from `centre - reach` to `centre + reach`. The reach is 0 while all values seen are zeros. */
export interface Range {
  readonly centre: number;
  readonly reach: number;
}

/** Zeros are left out: in a pruned weight, or a difference, the few other values are what there is to see. */
function sortedSample({ values }: AnyTile): ArrayLike<number> {
  const counts = (value: number) => value !== 0 && Number.isFinite(value);
  let count = 0;
  for (const value of values) if (counts(value)) count++;
  const stride = Math.floor(count / SAMPLES) | 1;
  let seen = 0;
  return values.filter((value) => counts(value) && seen++ % stride === 0).sort();
}

function zeroShare({ values, valid }: AnyTile): number {
  const spareCells = values.length - valid;
  return (values.filter((value) => value === 0).length - spareCells) / valid;
}

/**
 * The range after one more tile. It is centred on zero, unless the first values vary to one side of it, as a
 * norm's do. A difference is centred on zero whatever its values.
 */
export function widened(range: Range | undefined, tile: AnyTile, isDifference: boolean): Range {
  const sample = sortedSample(tile);
  const quantile = (fraction: number) => sample[Math.round(fraction * (sample.length - 1))] ?? 0;
  const [low, high] = [quantile(TAIL), quantile(1 - TAIL)];
  const oneSided = !isDifference && low < high && (low > 0 || high < 0) && zeroShare(tile) <= TAIL;
  const centre = range?.centre ?? (oneSided ? quantile(0.5) : 0);
  const reach = sample.length ? Math.min(Math.max(centre - low, high - centre), Number.MAX_VALUE) : 0;
  return range && reach <= TOLERATED * range.reach ? range : { centre, reach };
}
