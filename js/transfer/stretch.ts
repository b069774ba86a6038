import { at, type Reads, spanEnd } from './reads.js';

/** The bytes of one read, and the spans that have a part in them. */
export interface Window {
  readonly start: number;
  readonly end: number;
  /** Those that began in an earlier window. */
  readonly continued: readonly number[];
  readonly spans: Uint32Array;
}

/** A range of one file that one cursor reads from front to back, with the spans that lie in it. */
export class Stretch {
  /** Where the next window starts. */
  position: number;
  /** Its place in the order of fetching. */
  rank = 0;
  /** Whether it carries its file's hash on, and so must be used after the one before it. */
  hashed = false;
  /** The stretches of companions that must have been read before it starts. */
  companions: readonly Stretch[] = [];
  /** Whether it holds only companions, fetched ahead of their weights. */
  ahead = false;
  #continued: number[] = [];

  /** `spans` are sorted by offset, and are used up as windows are cut. */
  constructor(
    readonly reads: Reads,
    readonly file: number,
    public spans: Uint32Array,
    start: number,
    public end: number,
  ) {
    this.position = start;
  }

  /** The stretch from the first of some spans to the end of the last. */
  static around(reads: Reads, spans: Uint32Array): Stretch {
    const first = at(spans, 0);
    return new Stretch(reads, at(reads.file, first), spans, at(reads.offset, first), endOf(reads, spans));
  }

  get left(): number {
    return this.end - this.position;
  }

  /**
   * The next window, of at most `length` bytes. It ends where a span ends, if it can, so that most spans are
   * used in place. The caller moves `position` on.
   */
  cutWindow(length: number): Window {
    const { reads, position: start } = this;
    const limit = Math.min(start + length, this.end);
    const continued = this.#continued;
    let end = Math.max(start, Math.min(endOf(reads, continued), limit));
    let count = 0;
    for (; count < this.spans.length; count++) {
      const span = at(this.spans, count);
      if (spanEnd(reads, span) > limit) break;
      end = Math.max(end, spanEnd(reads, span));
    }
    const nextOffset = () => (count < this.spans.length ? at(reads.offset, at(this.spans, count)) : Infinity);
    end = Math.max(end, Math.min(nextOffset(), limit));
    if (end === start) end = limit;
    const whole = count;
    while (nextOffset() < end) count++;

    const spans = this.spans.subarray(0, count);
    this.spans = this.spans.subarray(count);
    this.#continued = [...continued, ...spans.subarray(whole)].filter((span) => spanEnd(reads, span) > end);
    return { start, end, continued, spans };
  }

  /** Gives up the spans from `offset` on, as a stretch of their own. `offset` must lie past the current window. */
  splitAt(offset: number): Stretch | undefined {
    const { reads, spans } = this;
    const cut = spans.findIndex((span) => at(reads.offset, span) >= offset);
    if (cut < 1) return undefined;
    this.spans = spans.subarray(0, cut);
    this.end = Math.max(endOf(reads, this.spans), endOf(reads, this.#continued));
    return Stretch.around(reads, spans.subarray(cut));
  }
}

function endOf(reads: Reads, spans: ArrayLike<number>): number {
  let end = 0;
  for (let i = 0; i < spans.length; i++) end = Math.max(end, spanEnd(reads, at(spans, i)));
  return end;
}
