// Reads the same tensors of two models side by side, each file once and in fixed memory.
import { Operation } from '../async/operation.js';
import type { Model } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import { wasm } from '../wasm.js';
import { type Pairings, withHandle } from './accumulators.js';
import { sizeOfRuns } from './describe.js';
import { feedSinks } from './feed.js';
import type { JointProgress } from './progress.js';
import { type Half, type Pair, planSections, type Route } from './sections.js';
import { inTurn } from './turns.js';
import type { TensorComparison, ValueSummary } from './types.js';

/** How far one load may run ahead, so that tiny tensors do not each cost a change of turn. */
const SLACK_VALUES = 2 ** 16;
/** The next leg is opened once those before it have this little left, which hides its round trip. */
const LOOK_AHEAD_BYTES = 4 * 2 ** 20;
const MOST_OPEN_LEGS = 8;

export interface LockStepOptions extends Pick<TransferOptions, 'signal'> {
  readonly progress: JointProgress;
  /** The summary is of the first model's values. */
  onPair(pair: Pair, summary: ValueSummary, comparison: TensorComparison): void;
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
  async read(route: Route): Promise<void> {
    const open: OpenLeg[] = [];
    const loads: Promise<void>[] = [];
    const hasRoom = () =>
      open.length < MOST_OPEN_LEGS && open.reduce((sum, leg) => sum + leg.bytesLeft, 0) <= LOOK_AHEAD_BYTES;
    for (const halves of route.legs) {
      await this.#until(hasRoom)?.catch(this.operation.fail);
      if (this.operation.signal.aborted) break;
      loads.push(this.#readLeg(route, halves, open).catch(this.operation.fail));
    }
    await Promise.all(loads);
  }

  /** A leg's turn ends with its last value, not with its load, which may wait for another to finish a hash. */
  async #readLeg({ model, second }: Route, halves: readonly Half[], open: OpenLeg[]): Promise<void> {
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
  const compare = async (operation: Operation) => {
    const sections = await operation.until(planSections(modelA, modelB, pairs));
    const read = (routes: readonly Route[]) =>
      withHandle(new (wasm().Pairings)(), (pairings) => {
        const lockStep = new LockStep(pairs, pairings, operation, options);
        return Promise.all(routes.map((route) => lockStep.read(route)));
      });
    await Promise.all(sections.map(read));
    operation.signal.throwIfAborted();
  };
  await inTurn(modelA, options.signal, () => Operation.run([options.signal], compare));
}
