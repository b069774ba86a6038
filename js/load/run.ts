// Runs a planned load: gives each step its bytes, and hands over each weight once its steps have run.
import type { Runner } from '../../wasm/prebuilt/tensorferry.js';
import type { Operation } from '../async/operation.js';
import { breathe, taskIsLong } from '../async/pace.js';
import type { TransferOptions } from '../options.js';
import type { ModelFile, Ready, TransferMode } from '../transfer/reads.js';
import { transferReads } from '../transfer/transfer.js';
import { check, type LentBuffers, wasm, withSlots } from '../wasm.js';
import type { PlannedLoad } from './planned.js';
import { listSteps, type Steps } from './steps.js';

/** The clock is slow to read, so small steps are run this many bytes, or at least as many steps, at a time. */
const BYTES_BETWEEN_LOOKS = 64 * 1024;
const LEAST_STEP_BYTES = 2048;
/** Few enough to be built in a short task. */
const RESULTS_AT_ONCE = 4096;

/** Where a load's outputs go. One serves one load. */
export interface Destination<Result> {
  /** The arrays or GPU buffers of the weights that are being filled, by their numbers in the load. */
  readonly buffers: LentBuffers;
  /** Places the load, or refuses it. No data has moved yet. */
  start(load: PlannedLoad, runner: Runner, operation: Operation): Promise<void> | void;
  /** Called before each step of a weight, and before `take`: makes what the weight is written to. */
  open(weight: number): void;
  /** A round of steps ends once it has moved this much. */
  readonly roundBytes: number;
  /** Runs a round of steps, which returns how many bytes it moved. The promise holds the load back. */
  round?(steps: () => number): Promise<void>;
  /** The result of a weight whose steps have all run. */
  take(weight: number): Result;
  /** Resolves once every result taken so far is known to be good. */
  settle?(): Promise<void>;
  /** Notes that a weight's result is the caller's from now on, even if the load fails. */
  release?(weight: number): void;
  /** After a failure, frees all that was not released. */
  stop?(failed: boolean): void;
}

/** Where the stored bytes are: in a model's files, or all in hand. */
export type Supply =
  | ({ readonly files: readonly ModelFile[] } & Omit<TransferMode, 'waitsForCaller'>)
  | { readonly inHand: Uint8Array[] };

export interface RunSetup<Result> extends Pick<TransferOptions, 'onProgress'> {
  readonly supply: Supply;
  readonly destination: Destination<Result>;
  /** Offered each result as soon as it is good; `claim` makes it the caller's. */
  readonly stream?: ((name: string, claim: () => Result) => Promise<void>) | undefined;
}

/** Ends the task if it has been long. */
export function pace(operation: Operation): Promise<void> | undefined {
  return taskIsLong() ? operation.until(breathe()) : undefined;
}

type Taken<Result> = [weight: number, result: Result][];

class LoadRun<Result> {
  /** By weight, unless they are streamed. */
  readonly results: Result[];
  readonly #stepsLeft: Uint32Array;
  /** Weights whose steps have all run, and whose results are yet to be taken. */
  readonly #finished: number[] = [];
  /** While weights are handed over in order, the next one. */
  #nextInOrder: number | undefined;
  #totalBytes = 0;
  #loadedBytes = 0;

  constructor(
    readonly load: PlannedLoad,
    readonly runner: Runner,
    readonly steps: Steps,
    readonly operation: Operation,
    readonly setup: RunSetup<Result>,
  ) {
    this.results = new Array(setup.stream ? 0 : load.tensors.length);
    this.#stepsLeft = new Uint32Array(load.tensors.length);
    for (const weight of steps.weight) (this.#stepsLeft[weight] as number)++;
    for (const bytes of steps.newBytes) this.#totalBytes += bytes;
  }

  async run(): Promise<void> {
    const { supply, stream, destination } = this.setup;
    if ('files' in supply && supply.ordered) {
      this.#nextInOrder = 0;
      this.#finishInOrder();
    } else {
      this.#finishWithoutSteps(0);
    }
    if ('inHand' in supply) {
      await this.#runSteps(
        { steps: [...this.steps.weight.keys()], bytes: supply.inHand, inOrder: true },
        true,
      );
    } else {
      await this.#runSteps({ steps: [], bytes: [], inOrder: true });
      const { files, ...mode } = supply;
      const options = { ...mode, waitsForCaller: !!stream };
      await transferReads(files, this.steps, this.operation, (ready) => this.#runSteps(ready), options);
    }
    await destination.settle?.();
    this.operation.signal.throwIfAborted();
  }

  #finishWithoutSteps(from: number): void {
    for (let weight = from; weight < this.#stepsLeft.length; weight++) {
      if (!this.#stepsLeft[weight]) this.#finished.push(weight);
    }
  }

  #finishInOrder(): void {
    let next = this.#nextInOrder as number;
    while (this.#stepsLeft[next] === 0) this.#finished.push(next++);
    this.#nextInOrder = next;
  }

  /** Runs steps whose bytes have arrived, in rounds that keep each task short. Calls never overlap. */
  async #runSteps({ steps, bytes, inOrder }: Ready, inHand = false): Promise<void> {
    const { destination, onProgress } = this.setup;
    if (!inOrder && this.#nextInOrder !== undefined) {
      this.#finishWithoutSteps(this.#nextInOrder);
      this.#nextInOrder = undefined;
    }
    let next = 0;
    let slot = 0;
    const hasWork = () => next < steps.length || this.#finished.length > 0;
    while (hasWork()) {
      if (taskIsLong()) await breathe();
      this.operation.signal.throwIfAborted();
      const loadedBefore = this.#loadedBytes;
      const taken: Taken<Result> = [];
      const runRound = () => {
        let moved = 0;
        let nextLook = BYTES_BETWEEN_LOOKS;
        for (let effort = 0; next < steps.length && moved < destination.roundBytes; ) {
          const step = steps[next++] as number;
          const stepBytes = this.#runStep(step, inHand ? -1 : slot);
          slot += this.steps.needCount[step] as number;
          moved += stepBytes;
          effort += Math.max(stepBytes, LEAST_STEP_BYTES);
          if (effort < nextLook) continue;
          if (taskIsLong()) break;
          nextLook = effort + BYTES_BETWEEN_LOOKS;
        }
        this.#takeFinished(taken);
        return moved;
      };
      const round = () => withSlots(bytes, runRound, destination.buffers);
      await (destination.round ? destination.round(round) : round());
      if (this.#loadedBytes > loadedBefore) {
        const tensor = this.steps.tensorOf(steps[next - 1] ?? 0);
        onProgress?.({ loadedBytes: this.#loadedBytes, totalBytes: this.#totalBytes, tensor });
      }
      if (taken.length) await this.operation.until(this.#offer(taken));
    }
  }

  /** Returns how many bytes it moved. */
  #runStep(step: number, firstSlot: number): number {
    const weight = this.steps.weight[step] as number;
    this.setup.destination.open(weight);
    const moved = this.runner.run(step, firstSlot);
    check(moved >= 0);
    this.#loadedBytes += this.steps.newBytes[step] as number;
    if (--(this.#stepsLeft[weight] as number)) return moved;
    if (this.#nextInOrder === undefined) this.#finished.push(weight);
    else this.#finishInOrder();
    return moved;
  }

  /** Adds the results that are to be streamed to `taken`. */
  #takeFinished(taken: Taken<Result>): void {
    const { destination, stream } = this.setup;
    for (const weight of this.#finished.splice(0, RESULTS_AT_ONCE)) {
      destination.open(weight);
      const result = destination.take(weight);
      if (stream) taken.push([weight, result]);
      else this.results[weight] = result;
    }
  }

  async #offer(taken: Taken<Result>): Promise<void> {
    const { stream, destination } = this.setup;
    await destination.settle?.();
    for (const [weight, result] of taken) {
      await stream?.(this.load.nameOf(weight), () => {
        this.operation.signal.throwIfAborted();
        destination.release?.(weight);
        return result;
      });
    }
  }
}

/** Resolves to the results by weight. On failure nothing that it made is left. */
export async function runLoad<Result>(
  load: PlannedLoad,
  operation: Operation,
  setup: RunSetup<Result>,
): Promise<Result[]> {
  const { destination } = setup;
  const runner = new (wasm().Runner)(load.planner);
  let failed = true;
  try {
    await destination.start(load, runner, operation);
    const running = new LoadRun(load, runner, await listSteps(load, () => pace(operation)), operation, setup);
    await running.run();
    failed = false;
    return running.results;
  } finally {
    destination.stop?.(failed);
    runner.delete();
  }
}
