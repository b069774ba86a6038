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
  /** Whether it is the file's only track, and must be read in order. */
  readonly sequential: boolean;
}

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
    tracks.push({ shardIndex, windows, sequential });
  }
  return tracks;
}
