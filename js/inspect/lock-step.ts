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
import { inTurn } from './turns.js';
import type { TensorComparison, ValueSummary } from './types.js';

/** The values of each model that may wait for their partners, where the files' orders differ: 32 MiB of floats. */
const HELD_VALUES = 2 ** 23;
/** How far one load may run ahead, so that tiny tensors do not each cost a change of turn. */
const SLACK_VALUES = 2 ** 16;
/** The next leg is opened once those before it have this little left, which hides its round trip. */
const LOOK_AHEAD_BYTES = 4 * 2 ** 20;
const MOST_OPEN_LEGS = 8;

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

/** A leg whose values have not all come. */
interface OpenLeg {
  bytesLeft: number;
  halvesLeft: number;
}

class LockStep {
  /** The pairs of which one half has been read. */
  readonly #halfDone = new Set<number>();
  readonly #waiting = new Set<{ mayGoOn(): boolean; resume(): void }>();

  constructor(
    readonly pairs: readonly Pair[],
    readonly pairings: Pairings,
    readonly operation: Operation,
    readonly options: LockStepOptions,
  ) {}

  /** Reads each leg in a load of its own. It settles once all have stopped; a failure goes to the operation. */
  async read(side: Side, legs: readonly Half[][]): Promise<void> {
    const open: OpenLeg[] = [];
    const loads: Promise<void>[] = [];
    const hasRoom = () =>
      open.length < MOST_OPEN_LEGS && open.reduce((sum, leg) => sum + leg.bytesLeft, 0) <= LOOK_AHEAD_BYTES;
    for (const halves of legs) {
      await this.#until(hasRoom)?.catch(this.operation.fail);
      if (this.operation.signal.aborted) break;
      loads.push(this.#readLeg(side, halves, open).catch(this.operation.fail));
    }
    await Promise.all(loads);
  }

  /** A leg's turn ends with its last value, not with its load, which may wait for another to finish a hash. */
  async #readLeg({ model, second }: Side, halves: readonly Half[], open: OpenLeg[]): Promise<void> {
    const leg = { bytesLeft: sizeOfRuns(model, halves), halvesLeft: halves.length };
    open.push(leg);
    const pairAt = (index: number) => (halves[index] as Half).pair;
    const lead = () => (second ? -this.pairings.lead() : this.pairings.lead());
    const report = this.options.progress.part(leg.bytesLeft);
    await feedSinks(model, halves, {
      sequential: true,
      signal: this.operation.signal,
      hold: () => this.#until(() => open[0] === leg && lead() <= SLACK_VALUES),
      sink: (index) => this.pairings.sink(pairAt(index), second),
      done: (index) => {
        this.#finishHalf(pairAt(index));
        if (--leg.halvesLeft) return;
        open.splice(open.indexOf(leg), 1);
        this.#wake();
      },
      onProgress: (progress) => {
        leg.bytesLeft = progress.totalBytes - progress.loadedBytes;
        this.#wake();
        report(progress);
      },
    });
  }

  /** A promise, unless the condition holds already. */
  #until(mayGoOn: () => boolean): Promise<void> | undefined {
    this.#wake();
    if (mayGoOn()) return undefined;
    return this.operation.until(new Promise((resume) => this.#waiting.add({ mayGoOn, resume })));
  }

  #wake(): void {
    for (const waiter of this.#waiting) {
      if (!waiter.mayGoOn()) continue;
      this.#waiting.delete(waiter);
      waiter.resume();
    }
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
    await inTurn(modelA, operation.signal, compare);
  });
}
