/** The bytes from `start` up to `end`. */
export type Range = readonly [start: number, end: number];

/** The first index at which `isPast` holds, in items that are sorted so that it then goes on holding. */
export function firstWhere<T>(items: readonly T[], isPast: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (isPast(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A set of byte offsets. */
export class RangeSet {
  /** In rising order, and never touching each other. */
  readonly ranges: Range[] = [];

  constructor(ranges: Iterable<Range> = []) {
    for (const [start, end] of ranges) this.add(start, end);
  }

  add(start: number, end: number): void {
    if (start >= end) return;
    const { ranges } = this;
    const first = firstWhere(ranges, (range) => range[1] >= start);
    const count = firstWhere(ranges, (range) => range[0] > end) - first;
    if (count) {
      start = Math.min(start, (ranges[first] as Range)[0]);
      end = Math.max(end, (ranges[first + count - 1] as Range)[1]);
    }
    ranges.splice(first, count, [start, end]);
  }

  /** The parts of `[start, end)` that are not in the set, in order. */
  *holes(start: number, end: number): Generator<Range, undefined> {
    const { ranges } = this;
    for (let index = firstWhere(ranges, (range) => range[1] > start); start < end; index++) {
      const [from, to] = ranges[index] ?? [Infinity, Infinity];
      if (from > start) yield [start, Math.min(from, end)];
      start = to;
    }
  }

  /** The first offset from `start` on that is not in the set. */
  firstMissing(start: number): number {
    return (this.holes(start, Infinity).next().value as Range)[0];
  }

  /** How many offsets of `[start, end)` are in the set. `end` must be finite. */
  count(start: number, end: number): number {
    let count = end - start;
    for (const [from, to] of this.holes(start, end)) count -= to - from;
    return count;
  }
}
