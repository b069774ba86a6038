// Merges fragments into few requests, and cuts each request into reads of bounded size.
import type { Span } from '../location.js';
import type { Fragment } from './work.js';

/** One read. */
export interface Window<W> {
  readonly start: number;
  readonly end: number;
  readonly fragments: Fragment<W>[];
}

/** One request: windows that follow each other in one file. */
export interface Track<W> {
  readonly shardIndex: number;
  readonly windows: Window<W>[];
}

/** How many requests run at once. */
export const LANES = 4;
/** Longer requests would leave lanes idle at the end, and shorter ones would spend more on round trips. */
const LONGEST_TRACK_BYTES = 128 * 2 ** 20;
const WINDOW_BYTES = 2.5 * 2 ** 20;
/** Reading through a gap up to this size costs less than another request. */
const GAP_BYTES = 2 ** 18;

export function byPosition(a: Span, b: Span): number {
  return a.shardIndex - b.shardIndex || a.offset - b.offset;
}

/** Windows end where a fragment ends, if they can, so that most fragments are used in place. */
function cutWindows<W>(fragments: Fragment<W>[], from: number, to: number): Window<W>[] {
  const windows: Window<W>[] = [];
  let unfinished: Fragment<W>[] = [];
  for (let start = from, next = 0; start < to; ) {
    const limit = Math.min(start + WINDOW_BYTES, to);
    let end = start;
    for (const { offset, size } of unfinished) end = Math.max(end, Math.min(offset + size, limit));
    for (
      let i = next, fragment = fragments[i];
      fragment && fragment.offset < limit;
      fragment = fragments[++i]
    ) {
      const fits = fragment.offset + fragment.size <= limit;
      end = Math.max(end, fragment.offset + (fits ? fragment.size : 0));
      if (!fits) break;
    }
    if (end === start) end = limit;
    while ((fragments[next]?.offset ?? end) < end) unfinished.push(fragments[next++] as Fragment<W>);
    windows.push({ start, end, fragments: unfinished });
    unfinished = unfinished.filter(({ offset, size }) => offset + size > end);
    start = end;
  }
  return windows;
}

/** Cuts a long run into equal shares for the lanes. */
function shareOut<T>(windows: T[], bytes: number): T[][] {
  const wanted = Math.ceil(bytes / LONGEST_TRACK_BYTES / LANES) * LANES;
  const count = Math.max(Math.min(wanted, windows.length >> 1), 1);
  const cut = (share: number) => Math.round((share * windows.length) / count);
  return Array.from({ length: count }, (_, share) => windows.slice(cut(share), cut(share + 1)));
}

/** `passStart` says, for a file that must be read in one pass, where that may start at the latest. */
export function layTracks<W>(
  fragments: Fragment<W>[],
  passStart: (shardIndex: number) => number | undefined,
): Track<W>[] {
  fragments.sort(byPosition);
  const tracks: Track<W>[] = [];
  for (let first = 0, next = 0; first < fragments.length; first = next) {
    const { shardIndex, offset } = fragments[first] as Fragment<W>;
    const latestStart = passStart(shardIndex);
    const sequential = latestStart !== undefined;
    let end = offset;
    for (let fragment = fragments[next]; fragment?.shardIndex === shardIndex; fragment = fragments[++next]) {
      if (!sequential && fragment.offset > end + GAP_BYTES) break;
      end = Math.max(end, fragment.offset + fragment.size);
    }
    const windows = cutWindows(fragments.slice(first, next), Math.min(offset, latestStart ?? offset), end);
    for (const share of sequential ? [windows] : shareOut(windows, end - offset)) {
      tracks.push({ shardIndex, windows: share });
    }
  }
  return tracks;
}
