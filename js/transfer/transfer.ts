// Brings each piece of work its bytes, with few requests and in bounded memory.
import type { Operation } from '../async/operation.js';
import { breathe, taskIsLong } from '../async/pace.js';
import { invalidArgument } from '../errors.js';
import type { Span } from '../location.js';
import { wrongSize } from '../source/failures.js';
import type { ByteSource } from '../source/source.js';
import type { HashedSource } from './hashed.js';
import { Lanes } from './lanes.js';
import { byPosition, layTracks } from './tracks.js';
import { Gathering, type Work } from './work.js';

export interface ModelFile {
  /** The length that the model states for it. */
  readonly size?: number | undefined;
  source(): Promise<ByteSource>;
  /** The source through which a load of that many of the file's bytes checks its hash, if it is to. */
  hashed?(bytes: number): Promise<HashedSource | undefined>;
}

interface OpenFile {
  source: ByteSource;
  hashed: HashedSource | undefined;
  statedSize: number | undefined;
}

/** A round of work holds at most this many bytes of scales and the like, and takes a short task to lay out. */
const ROUND_SMALL_BYTES = 12 * 2 ** 20;
const ROUND_FRAGMENTS = 16384;
/** Up to this size, a round is read in one pass, even if its weights must wait in memory for their scales. */
const ONE_PASS_BYTES = 8 * 2 ** 20;

/** The last load to have claimed each file that can serve only one at a time. */
const turns = new WeakMap<ByteSource, Promise<unknown>>();
/** Those files whose load waits for its caller. Another load that waited for it, from that caller, would never end. */
const heldByCaller = new WeakSet<ByteSource>();

async function openFiles(files: readonly ModelFile[], works: Work[]): Promise<Map<number, OpenFile>> {
  const wantedBytes = new Map<number, number>();
  for (const { wanted } of works) {
    for (const spans of wanted) {
      for (const { shardIndex, size } of spans)
        wantedBytes.set(shardIndex, (wantedBytes.get(shardIndex) ?? 0) + size);
    }
  }
  const open = new Map<number, OpenFile>();
  for (const [shardIndex, bytes] of wantedBytes) {
    const file = files[shardIndex] as ModelFile;
    const hashed = await file.hashed?.(bytes);
    open.set(shardIndex, { hashed, source: hashed ?? (await file.source()), statedSize: file.size });
  }
  return open;
}

async function readRounds<W extends Work>(
  open: Map<number, OpenFile>,
  works: W[],
  lanes: Lanes<W>,
): Promise<void> {
  const canGoBack = [...open.values()].every(({ source }) => source.seekable);
  const passStart = (shardIndex: number) => {
    const { source, hashed } = open.get(shardIndex) as OpenFile;
    return hashed?.position ?? (source.seekable ? undefined : Infinity);
  };
  const firstSpan = (work: Work) => work.wanted[0]?.[0] as Span;
  works.sort((a, b) => byPosition(firstSpan(a), firstSpan(b))).reverse();

  while (works.length) {
    const round = new Gathering<W>();
    const isFull = () =>
      round.smallBytes > ROUND_SMALL_BYTES || round.large.length + round.small.length > ROUND_FRAGMENTS;
    while (works.length && !(canGoBack && isFull())) {
      round.add(works.pop() as W);
      if (taskIsLong()) await breathe();
    }
    if (canGoBack && round.largeBytes > ONE_PASS_BYTES)
      await lanes.read(layTracks(round.small.splice(0), () => undefined));
    await lanes.read(layTracks(round.large.splice(0).concat(round.small.splice(0)), passStart));
  }
}

async function checkSize({ source, statedSize }: OpenFile): Promise<void> {
  const error = wrongSize(source.name, source.size, statedSize);
  if (!error) return;
  await source.reject?.();
  throw error;
}

/** Calls `run` with work whose bytes have arrived, and reads on once it resolves. Empties `works`. */
export async function transfer<W extends Work>(
  files: readonly ModelFile[],
  works: W[],
  operation: Operation,
  run: (ready: W[]) => Promise<void>,
  waitsForCaller: boolean,
): Promise<void> {
  const open = await operation.until(openFiles(files, works));
  const lanes = new Lanes((shardIndex) => (open.get(shardIndex) as OpenFile).source, operation, run);
  const exclusive = [...open.values()].filter(({ source }) => !source.seekable).map(({ source }) => source);
  const held = exclusive.find((source) => heldByCaller.has(source));
  if (held) {
    const message =
      'The source is a stream that an iterator is still reading. Finish or leave that loop first.';
    throw invalidArgument(message, { file: held.name });
  }
  const earlier = Promise.allSettled(exclusive.map((source) => turns.get(source)));

  const reading = (async () => {
    if (exclusive.length) await operation.until(earlier);
    await readRounds(open, works, lanes);
    for (const file of open.values()) {
      await checkSize(file);
      await file.hashed?.verify(operation.signal);
    }
  })();
  const turnEnded = Promise.allSettled([earlier, reading]).then(() => {});
  const holding = waitsForCaller ? exclusive : [];
  for (const source of exclusive) turns.set(source, turnEnded);
  for (const source of holding) heldByCaller.add(source);
  try {
    await reading;
  } finally {
    for (const source of holding) heldByCaller.delete(source);
  }
  await operation.until(Promise.all([...open.values()].map(({ source }) => source.settled?.())));
}
