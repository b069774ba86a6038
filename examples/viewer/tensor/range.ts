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

/** An even choice of about `SAMPLES` of the finite elements. The stride is odd, so it does not keep to few columns. */
function sampleOf({ values, mask }: AnyTile): number[] {
  const stride = Math.floor(values.length / SAMPLES) | 1;
  const sample = [];
  for (let at = 0; at < values.length; at += stride) if (mask[at]) sample.push(values[at] as number);
  return sample.filter(Number.isFinite);
}

/**
 * The range after one more tile. It is centred on zero, unless the first values vary to one side of it, as a
 * norm's do. A difference is centred on zero whatever its values.
 */
export function widened(range: Range | undefined, tile: AnyTile, isDifference: boolean): Range {
  const all = sampleOf(tile);
  // Zeros are left out: in a pruned weight, or a difference, the few other values are what there is to see.
  const others = all.filter((value) => value !== 0);
  const areRare = others.length < all.length / 100;
  const sample = Float64Array.from(
    areRare ? tile.values.filter((value) => value && Number.isFinite(value)) : others,
  ).sort();
  const quantile = (fraction: number) => sample[Math.round(fraction * (sample.length - 1))] ?? 0;
  const [low, high] = [quantile(TAIL), quantile(1 - TAIL)];
  const hasZeros = others.length < (1 - TAIL) * all.length;
  const oneSided = !isDifference && !hasZeros && low < high && (low > 0 || high < 0);
  const centre = range?.centre ?? (oneSided ? quantile(0.5) : 0);
  const reach = sample.length ? Math.min(Math.max(centre - low, high - centre), Number.MAX_VALUE) : 0;
  return range && reach <= TOLERATED * range.reach ? range : { centre, reach };
}
