// Lays a transfer's spans out as stretches, in the order in which they are to be fetched.
import { SHORT_BYTES } from '../source/scheduler.js';
import type { Link } from './link.js';
import { at, type OpenFile, type OpenFiles, type Reads, spanEnd, type TransferMode } from './reads.js';
import { Stretch } from './stretch.js';

const MIB = 2 ** 20;
/** Reading through a gap up to this size costs less than another request. */
const GAP_BYTES = MIB / 4;
/** A sparing load lets gaps add as many bytes as it wants and this many, unless that takes too many requests. */
const SPARE_GAP_BYTES = MIB / 8;
const MANY_REQUESTS = 256;

const SHORTEST_SHARE = 2 * MIB;
/** Longer requests would save nothing, and would keep other calls waiting for a connection. */
const LONGEST_REMOTE_SHARE = 256 * MIB;
const LONGEST_LOCAL_SHARE = 32 * MIB;
/** An ordered load is cut into this many shares, so that those under way at once are a small part of it. */
const ORDERED_SHARES = 48;
/** But a share should last longer than its request's latency, at a connection's usual speed. */
const ORDERED_BYTES_A_MILLISECOND = 40_000;
/** Neighbours in a file share a request if the order asks for them within this part of the load of each other. */
const ORDER_HORIZON = 1 / 12;

/** Up to this size, a load is read in one pass, even if its weights must wait in memory for their companions. */
const ONE_PASS_BYTES = 8 * MIB;
/** Companions this close before or after their weights are read in passing. Others are fetched ahead. */
const NEAR_BEFORE = 8 * MIB;
const NEAR_AFTER = 4 * MIB;
/** Those are fetched in rounds, each for about this much, and this many rounds ahead of the weights. */
const ROUND_COMPANION_BYTES = 3 * MIB;
const ROUND_WEIGHT_BYTES = 32 * MIB;
const ROUNDS_AHEAD = 3;

class Layout {
  /** The spans that are read in the main pass. */
  readonly #main: Uint32Array;
  /** 1 for a companion's span that is fetched ahead. */
  readonly #isAhead: Uint8Array;
  /** For each step, the bytes that it adds to those fetched ahead. */
  readonly #aheadBytes: Uint32Array | undefined;
  /** For an ordered load, how many bytes are wanted before each span. */
  readonly #due: Float64Array | undefined;
  readonly #bytes: number;

  constructor(
    readonly reads: Reads,
    readonly stepOf: Uint32Array,
    readonly files: OpenFiles,
    readonly link: Link,
    readonly mode: TransferMode,
  ) {
    const count = stepOf.length;
    const due = mode.ordered ? new Float64Array(count) : undefined;
    let bytes = 0;
    for (let span = 0; span < count; span++) {
      if (due) due[span] = bytes;
      bytes += at(reads.size, span);
    }
    this.#due = due;
    this.#bytes = bytes;
    this.#isAhead = new Uint8Array(count);
    const hasCompanions = count >= reads.firstSpan.length;
    this.#aheadBytes =
      hasCompanions && (bytes > ONE_PASS_BYTES || mode.sequential) ? this.#markAhead() : undefined;
    const main = new Uint32Array(count);
    let length = 0;
    for (let span = 0; span < count; span++) if (!this.#isAhead[span]) main[length++] = span;
    this.#main = main.subarray(0, length);
  }

  stretches(): Stretch[] {
    const share = this.#shareBytes();
    const stretches: Stretch[] = [];
    const groups = this.#neighbours(this.#main, true);
    for (const spans of groups) {
      const whole = Stretch.around(this.reads, spans);
      const { source, hashing } = this.files.get(whole.file) as OpenFile;
      const length = source.seekable ? share : Infinity;
      const cut = hashing?.until ? this.#forHash(whole, length) : this.#shareOut(whole, length);
      for (const stretch of cut) stretches.push(stretch);
    }
    if (this.#due) this.#sortByDue(stretches, this.#due);
    return this.#aheadBytes ? this.#withCompanions(stretches) : stretches;
  }

  #markAhead(): Uint32Array {
    const { firstSpan, input, file, offset, size } = this.reads;
    const after = this.link.remote && !this.mode.sequential ? NEAR_AFTER : 0;
    const aheadBytes = new Uint32Array(firstSpan.length - 1);
    for (let step = 0; step < aheadBytes.length; step++) {
      const weights = at(firstSpan, step);
      const count = at(firstSpan, step + 1) - weights;
      let bytes = 0;
      for (let span = weights + 1; span < weights + count; span++) {
        if (input[span] === input[weights] || !this.files.get(at(file, span))?.source.seekable) continue;
        const distance = at(offset, span) - at(offset, weights);
        if (file[span] === file[weights] && distance >= -NEAR_BEFORE && distance <= after) continue;
        this.#isAhead[span] = 1;
        // The steps of one tensor often share a companion.
        if (offset[span - count] !== offset[span]) bytes += at(size, span);
      }
      aheadBytes[step] = bytes;
    }
    return aheadBytes;
  }

  #shareBytes(): number {
    const { remote, lanes, latency } = this.link;
    if (lanes === 1) return Infinity;
    const longest = remote ? LONGEST_REMOTE_SHARE : LONGEST_LOCAL_SHARE;
    const even = this.#bytes / (lanes * Math.ceil(this.#bytes / lanes / longest));
    const ordered = Math.max(this.#bytes / ORDERED_SHARES, latency * ORDERED_BYTES_A_MILLISECOND);
    return Math.max(Math.min(even, this.#due ? ordered : even), SHORTEST_SHARE);
  }

  /** Sorts spans by position, and groups those that are better read together than apart. */
  #neighbours(spans: Uint32Array, inMainPass: boolean): Uint32Array[] {
    const { file, offset } = this.reads;
    const byPosition = (a: number, b: number) => at(file, a) - at(file, b) || at(offset, a) - at(offset, b);
    if (spans.some((span, i) => i && byPosition(at(spans, i - 1), span) > 0)) spans.sort(byPosition);
    let best = this.#group(spans, GAP_BYTES, inMainPass);
    for (let gap = GAP_BYTES / 4; this.mode.sparing && best.wasteful && gap >= 1; gap /= 4) {
      const tighter = this.#group(spans, gap, inMainPass);
      if (tighter.starts.length > MANY_REQUESTS) break;
      best = tighter;
    }
    return best.starts.map((start, i) => spans.subarray(start, best.starts[i + 1]));
  }

  #group(spans: Uint32Array, maxGap: number, inMainPass: boolean): { starts: number[]; wasteful: boolean } {
    const { file, offset } = this.reads;
    const due = inMainPass ? this.#due : undefined;
    const horizon = Math.max(this.#bytes * ORDER_HORIZON, SHORTEST_SHARE);
    const starts: number[] = [];
    let spare = SPARE_GAP_BYTES;
    let unbroken = false;
    for (let i = 0, end = 0, previous = -1; i < spans.length; previous = at(spans, i++)) {
      const span = at(spans, i);
      const start = at(offset, span);
      const isNewFile = !i || file[span] !== file[previous];
      if (isNewFile) unbroken = inMainPass && !!this.files.get(at(file, span))?.hashing?.until;
      const jumps = due && Math.abs(at(due, span) - at(due, previous)) > horizon;
      if (isNewFile || (!unbroken && (start - end > maxGap || jumps || this.#needsNetworkAlone(span, end)))) {
        starts.push(i);
        end = start;
      }
      if (!unbroken) spare -= Math.max(start - end, 0);
      spare += Math.max(spanEnd(this.reads, span) - Math.max(start, end), 0);
      end = Math.max(end, spanEnd(this.reads, span));
    }
    return { starts, wasteful: spare < 0 };
  }

  /** Whether a cache has a span but not the gap before it, which could not be read through offline. */
  #needsNetworkAlone(span: number, gapStart: number): boolean {
    const start = at(this.reads.offset, span);
    if (start <= gapStart) return false;
    const { source } = this.files.get(at(this.reads.file, span)) as OpenFile;
    return !!source.isStored?.(start, spanEnd(this.reads, span)) && !source.isStored(gapStart, start);
  }

  /** Cuts a stretch into even shares of about `length`, and wherever its companions would fill a round. */
  #shareOut(whole: Stretch, length: number): Stretch[] {
    const { reads, stepOf } = this;
    const { spans, position, left } = whole;
    const aheadBytes = this.files.get(whole.file)?.source.seekable ? this.#aheadBytes : undefined;
    const even = left / Math.max(Math.round(left / length), 1);
    if (even === left && !aheadBytes) return [whole];
    const shares: Stretch[] = [];
    let first = 0;
    for (let i = 0, share = 0, ahead = 0; i < spans.length; i++) {
      const span = at(spans, i);
      const own = Math.floor((at(reads.offset, span) + at(reads.size, span) / 2 - position) / even);
      if (i && (own > share || ahead > ROUND_COMPANION_BYTES)) {
        shares.push(Stretch.around(reads, spans.subarray(first, i)));
        first = i;
        ahead = 0;
      }
      share = Math.max(share, own);
      if (aheadBytes && reads.firstSpan[at(stepOf, span)] === span) ahead += at(aheadBytes, at(stepOf, span));
    }
    return [...shares, Stretch.around(reads, spans.subarray(first))];
  }

  /**
   * Covers all that the hash is to pass over, without a gap. Stretches that must wait for each other are short,
   * so that the browser can hold each whole until its turn.
   */
  #forHash(whole: Stretch, share: number): Stretch[] {
    const { source, hashing, statedSize } = this.files.get(whole.file) as OpenFile;
    const { hash, until } = hashing as NonNullable<typeof hashing>;
    const start = Math.min(hash.position, whole.position);
    const end = Math.max(Math.min(until, source.size ?? statedSize ?? 0), whole.end);
    const length = this.link.remote && end - start > 1.5 * share ? SHORT_BYTES - SHORTEST_SHARE : Infinity;
    const covering: Stretch[] = [];
    let reached = start;
    const fillTo = (offset: number, rest: number) => {
      while (offset - reached > rest) {
        const next = Math.min(reached + length, offset);
        covering.push(new Stretch(this.reads, whole.file, new Uint32Array(), reached, next));
        reached = next;
      }
    };
    for (const stretch of this.#shareOut(whole, length)) {
      fillTo(stretch.position, length);
      stretch.position = Math.min(stretch.position, reached);
      reached = Math.max(stretch.end, reached);
      covering.push(stretch);
    }
    if (end - reached > length) fillTo(end, 0);
    (covering.at(-1) as Stretch).end = end;
    for (const stretch of covering) stretch.hashed = true;
    return covering;
  }

  #sortByDue(stretches: Stretch[], due: Float64Array): void {
    stretches.forEach((stretch) => {
      stretch.rank = stretch.spans.reduce((first, span) => Math.min(first, at(due, span)), Infinity);
    });
    // A hash needs all that lies before a stretch first.
    for (let i = stretches.length - 1; i > 0; i--) {
      const [before, stretch] = [at(stretches, i - 1), at(stretches, i)];
      if (stretch.hashed && before.file === stretch.file) before.rank = Math.min(before.rank, stretch.rank);
    }
    stretches.forEach((stretch, i) => {
      if (stretch.rank === Infinity) stretch.rank = at(stretches, i - 1).rank;
    });
    stretches.sort((a, b) => a.rank - b.rank);
  }

  /** Puts the stretches for each round's companions some rounds ahead of its weights. */
  #withCompanions(stretches: Stretch[]): Stretch[] {
    const { firstSpan } = this.reads;
    const rounds: { weights: Stretch[]; companions: Stretch[] }[] = [];
    for (let next = 0; next < stretches.length; ) {
      const first = next;
      const spans: number[] = [];
      let weightBytes = 0;
      let companionBytes = 0;
      while (
        next < stretches.length &&
        weightBytes < ROUND_WEIGHT_BYTES &&
        companionBytes < ROUND_COMPANION_BYTES / 2
      ) {
        const stretch = at(stretches, next++);
        weightBytes += stretch.left;
        for (const span of stretch.spans) {
          const step = at(this.stepOf, span);
          if (span !== firstSpan[step]) continue;
          companionBytes += at(this.#aheadBytes as Uint32Array, step);
          for (let other = span + 1; other < at(firstSpan, step + 1); other++)
            if (this.#isAhead[other]) spans.push(other);
        }
      }
      const companions = this.#neighbours(Uint32Array.from(spans), false).map((group) =>
        Stretch.around(this.reads, group),
      );
      const weights = stretches.slice(first, next);
      for (const stretch of companions) stretch.ahead = true;
      for (const stretch of weights) stretch.companions = companions;
      rounds.push({ weights, companions });
    }
    const lead = rounds.slice(0, ROUNDS_AHEAD).flatMap(({ companions }) => companions);
    return lead.concat(
      rounds.flatMap(({ weights }, i) => weights.concat(rounds[i + ROUNDS_AHEAD]?.companions ?? [])),
    );
  }
}

export function layOut(
  reads: Reads,
  stepOf: Uint32Array,
  files: OpenFiles,
  link: Link,
  mode: TransferMode,
): Stretch[] {
  const stretches = new Layout(reads, stepOf, files, link, mode).stretches();
  stretches.forEach((stretch, rank) => {
    stretch.rank = rank;
  });
  return stretches;
}
