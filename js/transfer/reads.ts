// What a load asks of a transfer, and what it is given.
import type { ByteSource } from '../source/source.js';
import type { HashedSource } from './hashed.js';

/** The bytes that each step of a load needs, as columns. Spans come in any order, and may overlap or repeat. */
export interface Reads {
  /** Step `s` has the spans from `firstSpan[s]` up to `firstSpan[s + 1]`: at least one, and none empty. */
  readonly firstSpan: Uint32Array;
  /**
   * Neighbouring spans of a step with the same input are joined into one view. A step's first input is its
   * weights, and the others are its companions, which are small.
   */
  readonly input: Uint8Array;
  readonly file: Uint32Array;
  readonly offset: Float64Array;
  readonly size: Uint32Array;
  /** The name of a step's tensor, for errors. */
  tensorOf(step: number): string;
}

/** Steps whose bytes have all arrived. Each step is delivered once. */
export interface Ready {
  readonly steps: number[];
  /** A view for each input of each of those steps, in order. Valid until the delivery's promise resolves. */
  readonly bytes: Uint8Array[];
  /** Whether the steps come roughly in the order that was asked for. */
  readonly inOrder: boolean;
}

/** Runs steps. The promise holds the transfer back. */
export type Deliver = (ready: Ready) => Promise<void>;

export interface TransferMode {
  /** Fetch in the order of the steps, unless a source cannot go back. */
  readonly ordered?: boolean | undefined;
  /** Deliver in file order, over one connection. */
  readonly sequential?: boolean | undefined;
  /** The caller picked scattered rows, and would rather have more requests than many bytes between them. */
  readonly sparing?: boolean | undefined;
  /** A delivery can last until the library's caller asks for more, so no other call may wait for this one. */
  readonly waitsForCaller?: boolean | undefined;
}

/** The part of one file that a load needs: `bytes` of those before `end`. */
export interface Need {
  bytes: number;
  end: number;
}

/** What a load does about a file's hash. */
export interface Hashing {
  readonly hash: HashedSource;
  /** Up to where the load reads without a gap, to carry the hash on; 0 if it need not. */
  readonly until: number;
  /** Whether the load ends only once the whole file has been checked. */
  readonly due: boolean;
}

export interface ModelFile {
  /** The length that the model states for it. */
  readonly size?: number | undefined;
  source(): Promise<ByteSource>;
  hashing?(need: Need): Promise<Hashing | undefined>;
  /** Reads what has not been hashed yet, and throws `INTEGRITY` unless the hash is right. */
  checkHash?(signal: AbortSignal): Promise<void>;
}

/** A file as one transfer sees it. */
export interface OpenFile {
  readonly source: ByteSource;
  readonly statedSize: number | undefined;
  readonly hashing: Hashing | undefined;
}

export type OpenFiles = ReadonlyMap<number, OpenFile>;

/** Reads an element that is known to be there. */
export function at<T>(list: ArrayLike<T>, index: number): T {
  return list[index] as T;
}

export function stepCount({ firstSpan }: Reads): number {
  return firstSpan.length - 1;
}

export function spanCount(reads: Reads): number {
  return at(reads.firstSpan, stepCount(reads));
}

export function spanEnd({ offset, size }: Reads, span: number): number {
  return at(offset, span) + at(size, span);
}

/** For each span, its step. */
export function stepsOfSpans(reads: Reads): Uint32Array {
  const { firstSpan } = reads;
  const steps = new Uint32Array(spanCount(reads));
  for (let step = 0, span = 0; span < steps.length; span++) {
    if (span === firstSpan[step + 1]) step++;
    steps[span] = step;
  }
  return steps;
}
