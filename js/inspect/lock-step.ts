// Reads the same tensors of two models side by side, each file once and in fixed memory.
import { Operation } from '../async/operation.js';
import { invalidArgument } from '../errors.js';
import type { Model } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import { wasm } from '../wasm.js';
import { type Pairings, withHandle } from './accumulators.js';
import { sizeOfRuns } from './describe.js';
import { accessTo, feedSinks } from './feed.js';
import { planLegs } from './itinerary.js';
import type { TensorRun } from './layout.js';
import type { JointProgress } from './progress.js';
import { inTurn, Turns } from './turns.js';
import type { TensorComparison, ValueSummary } from './types.js';

/** The values of each model that may wait for their partners, where the files' orders differ: 32 MiB of floats. */
const HELD_VALUES = 2 ** 23;
/** How far one load may run ahead, so that tiny tensors do not each cost a change of turn. */
const SLACK_VALUES = 2 ** 16;

/**
 * A comparison holds up to three connections open while it waits for one of them. Browsers allow six to an HTTP/1
 * server, so a third comparison could leave all of them waiting for ever.
 */
const remoteComparisons = new Turns(2);

/** A run of a tensor of the first model, and the tensor of the second to compare it with. */
export interface Pair extends TensorRun {
  readonly other: TensorRun['tensor'];
}

export interface LockStepOptions extends Pick<TransferOptions, 'signal'> {
  readonly progress: JointProgress;
  /** The summary is of the first model's values. */
  onPair(pair: Pair, summary: ValueSummary, comparison: TensorComparison): void;
}

/** One model's part in a pair, which is known by its index. */
interface Half extends TensorRun {
  readonly pair: number;
}

interface Side {
  readonly model: Model;
  readonly second: boolean;
  /** In the order of the model's files. */
  readonly halves: Half[];
  readonly remote: boolean;
  readonly seekable: boolean;
}

async function sideOf(model: Model, pairs: readonly Pair[], second: boolean): Promise<Side> {
  const halves = pairs
    .map(({ tensor, other, first, count }, pair) => ({ tensor: second ? other : tensor, first, count, pair }))
    .sort(({ tensor: a }, { tensor: b }) => a.shardIndex - b.shardIndex || a.offset - b.offset);
  return { model, second, halves, ...(await accessTo(model, (halves[0] as Half).tensor)) };
}

/** The model for which a change of place costs most is read front to back, and the other follows it. */
function leaderFirst(a: Side, b: Side): [Side, Side] {
  const cost = ({ seekable, remote }: Side) => (seekable ? Number(remote) : 2);
  return cost(b) > cost(a) ? [b, a] : [a, b];
}

function followingLegs(leader: Side, follower: Side): Half[][] {
  const starts: number[] = [];
  let position = 0;
  for (const { pair, count } of leader.halves) {
    starts[pair] = position;
    position += count;
  }
  const stops = follower.halves.map((half) => ({ ...half, start: starts[half.pair] as number }));
  return planLegs(stops, HELD_VALUES);
}

class LockStep {
  /** The pairs of which one half has been read. */
  readonly #halfDone = new Set<number>();
  /** Lets the load that is ahead go on. Only one can be. */
  #waiting: { readonly side: Side; resume(): void } | undefined;

  constructor(
    readonly pairs: readonly Pair[],
    readonly pairings: Pairings,
    readonly operation: Operation,
    readonly options: LockStepOptions,
  ) {}

  /** Reads the legs one after another. Each is opened while the one before runs, which hides its round trip. */
  async read(side: Side, legs: readonly Half[][]): Promise<void> {
    let previous: Promise<void> | undefined;
    for (const leg of legs) {
      const reading = this.#readLeg(side, leg, previous).catch(this.operation.fail);
      await previous;
      previous = reading;
      if (this.operation.signal.aborted) break;
    }
    await previous;
    this.#resumeIfLevel();
  }

  async #readLeg(side: Side, leg: readonly Half[], previous: Promise<void> | undefined): Promise<void> {
    const pairAt = (index: number) => (leg[index] as Half).pair;
    let turn = previous?.then(() => {
      turn = undefined;
    });
    await feedSinks(side.model, leg, {
      sequential: true,
      signal: this.operation.signal,
      onProgress: this.options.progress.part(sizeOfRuns(side.model, leg)),
      hold: () => turn?.then(() => this.#hold(side)) ?? this.#hold(side),
      sink: (index) => this.pairings.sink(pairAt(index), side.second),
      done: (index) => this.#finishHalf(pairAt(index)),
    });
    await previous;
  }

  #leadOf({ second }: Side): number {
    return second ? -this.pairings.lead() : this.pairings.lead();
  }

  #resumeIfLevel(): void {
    if (!this.#waiting || this.#leadOf(this.#waiting.side) > 0) return;
    this.#waiting.resume();
    this.#waiting = undefined;
  }

  #hold(side: Side): Promise<void> | undefined {
    this.#resumeIfLevel();
    if (this.#leadOf(side) <= SLACK_VALUES) return undefined;
    const earlier = this.#waiting;
    return this.operation.until(
      new Promise((resolve) => {
        this.#waiting = {
          side,
          resume() {
            earlier?.resume();
            resolve();
          },
        };
      }),
    );
  }

  #finishHalf(index: number): void {
    if (!this.#halfDone.delete(index)) {
      this.#halfDone.add(index);
      return;
    }
    const pair = this.pairs[index] as Pair;
    const summary = this.pairings.summary(index);
    const comparison = this.pairings.distance(index);
    this.pairings.close(index);
    this.options.onPair(pair, summary, {
      ...comparison,
      maxErrorIndex: pair.first + comparison.maxErrorIndex,
    });
  }
}

/** Compares one or more pairs, whose tensors have the same shape. */
export async function comparePairs(
  modelA: Model,
  modelB: Model,
  pairs: readonly Pair[],
  options: LockStepOptions,
): Promise<void> {
  await Operation.run([options.signal], async (operation) => {
    const [leader, follower] = leaderFirst(
      ...(await operation.until(Promise.all([sideOf(modelA, pairs, false), sideOf(modelB, pairs, true)]))),
    );
    if (modelA === modelB && !leader.seekable)
      throw invalidArgument('A stream can be read only once, so it cannot be compared with itself.');
    const compare = () =>
      withHandle(new (wasm().Pairings)(), async (pairings) => {
        const lockStep = new LockStep(pairs, pairings, operation, options);
        await Promise.all([
          lockStep.read(leader, [leader.halves]),
          lockStep.read(follower, followingLegs(leader, follower)),
        ]);
        operation.signal.throwIfAborted();
      });
    await (leader.remote && follower.remote
      ? remoteComparisons.run(operation.signal, compare)
      : inTurn(modelA, operation.signal, compare));
  });
}
