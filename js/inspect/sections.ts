// Decides how two models are read for a comparison: which leads, over how many connections, and in what order.
import { invalidArgument } from '../errors.js';
import { type Model, readerOf } from '../model/model.js';
import { sizeOfRuns } from './describe.js';
import { planLegs } from './itinerary.js';
import type { TensorRun } from './layout.js';

/** The values of each model that may wait for their partners, where the files' orders differ: 32 MiB of floats. */
const HELD_VALUES = 2 ** 23;
/** A server this many milliseconds away is likely to limit the speed of each connection. */
const FAR_MILLISECONDS = 20;
/** Fewer than the connections of a load, and each long enough to be worth its request. */
const MOST_SECTIONS = 4;
const LEAST_SECTION_BYTES = 16 * 2 ** 20;

/** A run of a tensor of the first model, and the tensor of the second to compare it with. */
export interface Pair extends TensorRun {
  readonly other: TensorRun['tensor'];
}

/** One model's part in a pair, which is known by its index. */
export interface Half extends TensorRun {
  readonly pair: number;
}

/** How one model is read. A leg is a run of neighbours in its files. */
export interface Route {
  readonly model: Model;
  readonly second: boolean;
  readonly legs: readonly Half[][];
}

/** Some of the pairs, which are read in lock step, at the same time as any other section. */
export type Section = readonly [leader: Route, follower: Route];

async function sideOf(model: Model, pairs: readonly Pair[], second: boolean) {
  const halves: Half[] = pairs
    .map(({ tensor, other, first, count }, pair) => ({ tensor: second ? other : tensor, first, count, pair }))
    .sort(({ tensor: a }, { tensor: b }) => a.shardIndex - b.shardIndex || a.offset - b.offset);
  const file = readerOf(model).files[(halves[0] as Half).tensor.shardIndex];
  const source = await file?.source();
  const { remote = false, seekable = true } = source ?? {};
  const far = (source?.scheduler?.latency ?? 0) >= FAR_MILLISECONDS;
  // A hash is worked out from front to back.
  return { model, second, halves, remote, seekable, gainsByParts: far && seekable && !file?.checkHash };
}

type Side = Awaited<ReturnType<typeof sideOf>>;

/** The model for which a change of place costs most is read front to back, and the other follows it. */
function leaderFirst(a: Side, b: Side): [Side, Side] {
  const cost = ({ seekable, remote }: Side) => (seekable ? Number(remote) : 2);
  return cost(b) > cost(a) ? [b, a] : [a, b];
}

/**
 * Cuts a far leader into even parts. Not if the follower is remote too: several replies would then wait unread at
 * once, and the scheduler would hang them up and lose what the browser had read ahead.
 */
function partsOf({ model, halves, gainsByParts }: Side, follower: Side): Half[][] {
  if (!gainsByParts || follower.remote) return [halves];
  const bytes = sizeOfRuns(model, halves);
  const count = Math.min(Math.ceil(bytes / LEAST_SECTION_BYTES), MOST_SECTIONS);
  const parts = new Map<number, Half[]>();
  let before = 0;
  for (const half of halves) {
    const size = sizeOfRuns(model, [half]);
    const index = Math.min(Math.floor((count * (before + size / 2)) / bytes), count - 1);
    if (!parts.get(index)?.push(half)) parts.set(index, [half]);
    before += size;
  }
  return [...parts.values()];
}

function followingLegs(leading: readonly Half[], following: readonly Half[], budget: number): Half[][] {
  const starts = new Map<number, number>();
  let position = 0;
  for (const { pair, count } of leading) {
    starts.set(pair, position);
    position += count;
  }
  const stops = following.flatMap((half) => {
    const start = starts.get(half.pair);
    return start === undefined ? [] : { ...half, start };
  });
  return planLegs(stops, budget);
}

export async function planSections(modelA: Model, modelB: Model, pairs: readonly Pair[]): Promise<Section[]> {
  const sides = await Promise.all([sideOf(modelA, pairs, false), sideOf(modelB, pairs, true)]);
  const [leader, follower] = leaderFirst(...sides);
  if (modelA === modelB && !leader.seekable)
    throw invalidArgument('A stream can be read only once, so it cannot be compared with itself.');
  const parts = partsOf(leader, follower);
  return parts.map((part) => [
    { ...leader, legs: [part] },
    { ...follower, legs: followingLegs(part, follower.halves, HELD_VALUES / parts.length) },
  ]);
}
