// Runs a load: plans each tensor, fetches what its steps need, and hands over the results.
import type { Operation } from '../async/operation.js';
import { breathe, taskIsLong } from '../async/pace.js';
import type { Span } from '../location.js';
import type { TransferOptions } from '../options.js';
import { type ModelFile, transfer } from '../transfer/transfer.js';
import type { Work } from '../transfer/work.js';
import { check, withSlots } from '../wasm.js';
import { createLoad, type JobPlan, type Load, type Need } from './bindings.js';
import { bytesToFetch, NO_BYTES, planJob, type TensorRequest } from './request.js';

/** A batch ends once it has moved this much, so that the destination can hold the load back. */
const BATCH_BYTES = 4 * 2 ** 20;

export interface Job {
  readonly index: number;
  readonly request: TensorRequest;
  readonly plan: Omit<JobPlan, 'steps'>;
}

/** Where a load's outputs go. One serves one load. */
export interface Destination<Result> {
  /** The settings that C++ plans by. */
  readonly config: object;
  start?(load: Load, operation: Operation): void;
  /** Sees each plan before any data moves, and may refuse it. */
  accept?(job: Job): void;
  /** The array that an output is written to. */
  array?(job: Job, output: number): Uint8Array;
  /** Runs some steps, which return how many bytes they moved. The promise holds the load back. */
  batch?(steps: () => number): Promise<void>;
  /** The result of a job whose steps have all run. */
  take(job: Job): Result;
  /** Resolves once every result taken so far is known to be good. */
  settle?(): Promise<void>;
  /** Frees a result that will never reach the caller. */
  discard?(result: Result): void;
  stop?(): void;
}

export interface LoadSetup<Result> extends Pick<TransferOptions, 'onProgress'> {
  files: readonly ModelFile[];
  requests: Iterable<TensorRequest>;
  destination: Destination<Result>;
  /** Offered each result as soon as it is good; `claim` makes it the caller's. */
  stream?: (name: string, claim: () => Result) => Promise<void>;
}

interface RunningJob extends Job {
  stepsLeft: number;
  bytesLeft: number;
  /** The bytes that the destination is sent for each byte read. */
  readonly expansion: number;
}

interface Step extends Work {
  job: RunningJob;
  index: number;
  output: number;
  needs: Need[];
}

/** Where some of an input's bytes are in the model's files. */
export function spansOf({ inputs }: TensorRequest, [input, offset, size]: Need): Span[] {
  const { spans, shardIndex = 0, offset: start = 0 } = inputs[input] as TensorRequest['inputs'][number];
  if (!spans) return [{ shardIndex, offset: start + offset, size }];
  const found = [];
  for (const span of spans) {
    const length = Math.min(span.size, offset + size) - Math.max(offset, 0);
    if (length > 0) found.push({ ...span, offset: span.offset + Math.max(offset, 0), size: length });
    offset -= span.size;
  }
  return found;
}

class LoadRun<Result> {
  readonly #steps: Step[] = [];
  /** Jobs whose steps have all run, and whose results are yet to be taken. */
  readonly #finished: RunningJob[] = [];
  /** Results that the caller does not have yet, by job. */
  readonly results = new Map<Job, Result>();
  #totalBytes = 0;
  #loadedBytes = 0;

  constructor(
    readonly load: Load,
    readonly operation: Operation,
    readonly setup: LoadSetup<Result>,
  ) {}

  async run(): Promise<Map<string, Result>> {
    const { files, requests, destination } = this.setup;
    const jobs: Job[] = [];
    for (const request of requests) {
      jobs.push(this.#plan(request, jobs.length));
      if (taskIsLong()) await this.operation.until(breathe());
    }
    const steps = this.#steps.splice(0);
    const waiting = steps.filter((step) => step.wanted.length);
    await this.#runSteps(steps.filter((step) => !step.wanted.length));
    await transfer(files, waiting, this.operation, (ready) => this.#runSteps(ready), !!this.setup.stream);
    await destination.settle?.();
    this.operation.signal.throwIfAborted();
    return new Map(jobs.map((job) => [job.request.fields.name, this.results.get(job) as Result]));
  }

  #plan(request: TensorRequest, index: number): Job {
    request.fields.listSteps = true;
    const plan = planJob(this.load, request);
    const bytesLeft = bytesToFetch(plan);
    const expansion = plan.route === 'decode-on-cpu' ? Math.ceil(plan.forms[0].byteLength / bytesLeft) : 1;
    const job = { index, request, plan, stepsLeft: plan.steps.length, bytesLeft, expansion };
    this.setup.destination.accept?.(job);
    this.#totalBytes += job.bytesLeft;
    if (!job.stepsLeft) this.#finished.push(job);
    plan.steps.splice(0).forEach(([output, ...needs], index) => {
      const wanted = needs.map((need) => spansOf(request, need));
      this.#steps.push({ job, index, output, needs, wanted, tensor: request.fields.name, bytes: [] });
    });
    return job;
  }

  /** Runs steps whose bytes have arrived, in batches that keep each task short. */
  async #runSteps(steps: Step[]): Promise<void> {
    const { destination, onProgress } = this.setup;
    for (let next = 0; next < steps.length || this.#finished.length; ) {
      if (taskIsLong()) await breathe();
      this.operation.signal.throwIfAborted();
      const taken: Job[] = [];
      const batch = () => {
        let moved = 0;
        do {
          const step = steps[next];
          if (step) {
            next++;
            moved += this.#runStep(step);
          }
          const job = this.#finished.pop();
          if (job) {
            this.results.set(job, destination.take(job));
            taken.push(job);
          }
        } while ((next < steps.length || this.#finished.length) && moved < BATCH_BYTES && !taskIsLong());
        return moved;
      };
      await (destination.batch ? destination.batch(batch) : batch());
      const tensor = steps[next - 1]?.tensor;
      if (tensor !== undefined)
        onProgress?.({ loadedBytes: this.#loadedBytes, totalBytes: this.#totalBytes, tensor });
      if (taken.length) await this.#stream(taken);
    }
  }

  /** Returns how many bytes it moved. */
  #runStep({ job, index, output, needs, bytes }: Step): number {
    const slots = [this.setup.destination.array?.(job, output) ?? NO_BYTES];
    let size = 0;
    bytes.splice(0).forEach((view, i) => {
      slots[(needs[i] as Need)[0] + 1] = view;
      size += view.length;
    });
    withSlots(slots, () => check(this.load.run(job.index, index)));
    if (!--job.stepsLeft) this.#finished.push(job);
    const progress = job.stepsLeft ? Math.min(needs[0]?.[2] ?? 0, job.bytesLeft) : job.bytesLeft;
    job.bytesLeft -= progress;
    this.#loadedBytes += progress;
    return size * job.expansion;
  }

  async #stream(jobs: Job[]): Promise<void> {
    const { stream, destination } = this.setup;
    if (!stream) return;
    await destination.settle?.();
    for (const job of jobs) {
      const claim = () => {
        this.operation.signal.throwIfAborted();
        const result = this.results.get(job) as Result;
        this.results.delete(job);
        return result;
      };
      await this.operation.until(stream(job.request.fields.name, claim));
    }
  }
}

/** Resolves to the results by name, in the requests' order. On failure nothing that it made is left. */
export async function runLoad<Result>(
  operation: Operation,
  setup: LoadSetup<Result>,
): Promise<Map<string, Result>> {
  const { destination } = setup;
  const load = createLoad(destination.config);
  const running = new LoadRun(load, operation, setup);
  try {
    destination.start?.(load, operation);
    return await running.run();
  } catch (error) {
    for (const result of running.results.values()) destination.discard?.(result);
    throw error;
  } finally {
    destination.stop?.();
    load.delete();
  }
}

export function onlyResult<Result>(results: Map<string, Result>): Result {
  return results.values().next().value as Result;
}
