// Gathers the bytes that each piece of work needs, in whatever order and cuts they arrive.
import type { Span } from '../location.js';

export interface Work {
  readonly tensor: string;
  /** Each entry is one run of bytes, perhaps cut across files. The first is large, and the rest are small. */
  readonly wanted: readonly (readonly Span[])[];
  /** Filled with those runs, once all have arrived. They are valid only while the work is being run. */
  readonly bytes: Uint8Array[];
}

interface Waiter<W> {
  readonly work: W;
  readonly parts: Part<W>[];
  partsLeft: number;
}

/** A run of bytes, shared by all the work that wants exactly it. */
interface Part<W> {
  readonly size: number;
  readonly waiters: Waiter<W>[];
  missing: number;
  bytes?: Uint8Array;
}

/** The piece of a part that lies in one file, from byte `at` of the part. */
export interface Fragment<W> extends Span {
  readonly part: Part<W>;
  readonly at: number;
}

/** The fragments of some work. The small ones are held in memory until the large ones arrive. */
export class Gathering<W extends Work> {
  readonly large: Fragment<W>[] = [];
  readonly small: Fragment<W>[] = [];
  largeBytes = 0;
  smallBytes = 0;
  readonly #shared = new Map<string, Part<W>>();

  add(work: W): void {
    const waiter: Waiter<W> = { work, parts: [], partsLeft: work.wanted.length };
    work.wanted.forEach((spans, i) => {
      const part = i ? this.#sharedPart(spans) : newPart(spans, this.large);
      if (!i) this.largeBytes += part.size;
      part.waiters.push(waiter);
      waiter.parts.push(part);
    });
  }

  #sharedPart(spans: readonly Span[]): Part<W> {
    const key = spans.map(({ shardIndex, offset, size }) => [shardIndex, offset, size]).join();
    let part = this.#shared.get(key);
    if (!part) {
      part = newPart(spans, this.small);
      this.#shared.set(key, part);
      this.smallBytes += part.size;
    }
    return part;
  }
}

function newPart<W>(spans: readonly Span[], fragments: Fragment<W>[]): Part<W> {
  const size = spans.reduce((sum, span) => sum + span.size, 0);
  const part = { size, missing: size, waiters: [] };
  let at = 0;
  for (const { shardIndex, offset, size } of spans) {
    fragments.push({ shardIndex, offset, size, part, at });
    at += size;
  }
  return part;
}

export function tensorOf({ part }: Fragment<Work>): string | undefined {
  return part.waiters[0]?.work.tensor;
}

/** Takes the file's `bytes` from `start` on, and returns the work that they complete. That may use them in place. */
export function receive<W extends Work>(fragments: Fragment<W>[], start: number, bytes: Uint8Array): W[] {
  const ready: Waiter<W>[] = [];
  const borrowed: Part<W>[] = [];
  for (const { offset, size, part, at } of fragments) {
    const from = Math.max(offset, start);
    const view = bytes.subarray(from - start, offset + size - start);
    if (view.length === part.size) {
      part.bytes = view;
      borrowed.push(part);
    } else {
      part.bytes ??= new Uint8Array(part.size);
      part.bytes.set(view, at + from - offset);
    }
    part.missing -= view.length;
    if (!part.missing) for (const waiter of part.waiters) if (!--waiter.partsLeft) ready.push(waiter);
  }
  for (const part of borrowed) {
    if (part.waiters.some((waiter) => waiter.partsLeft))
      part.bytes = new Uint8Array(part.bytes as Uint8Array);
  }
  for (const { work, parts } of ready) for (const part of parts) work.bytes.push(part.bytes as Uint8Array);
  for (const { parts } of ready) {
    for (const part of parts) if (part.waiters.every((waiter) => !waiter.partsLeft)) part.bytes = undefined;
  }
  return ready.map(({ work }) => work);
}
