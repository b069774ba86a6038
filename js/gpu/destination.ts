// Outputs that are buffers on the caller's device.
import type { Runner } from '../../wasm/prebuilt/tensorferry.js';
import type { Operation } from '../async/operation.js';
import { callback, refuseOptions } from '../checks.js';
import { deliveredLocation } from '../load/delivered.js';
import type { NamedLocation, PlannedLoad } from '../load/planned.js';
import type { Destination } from '../load/run.js';
import type { GPUConfig } from '../options.js';
import type { GPULoadResult } from '../results.js';
import { lastError } from '../wasm.js';
import { devices, requireDevice, USAGE } from './config.js';
import { ParityCheck, type ReferenceReader } from './parity.js';
import { compileKernels } from './pipelines.js';
import { placeOnGpu } from './targets.js';
import { DeviceWatch } from './watch.js';
import { type AnyWeight, describeWeight } from './weights.js';

export type GPUResult = GPULoadResult<AnyWeight>;

export class GPUDestination implements Destination<GPUResult> {
  readonly buffers: (GPUBuffer | undefined)[] = [];
  readonly roundBytes = 4 * 2 ** 20;
  readonly #device: GPUDevice;
  readonly #warn: (message: string) => void;
  readonly #parity: ParityCheck | undefined;
  /** Buffers below this number are the caller's. */
  #callersCount = 0;
  /** Under `pack`: the buffers that a result has listed as allocated, and those that have been streamed. */
  readonly #listed = new Set<number>();
  readonly #released = new Set<number>();
  #load!: PlannedLoad;
  #runner!: Runner;
  #watch: DeviceWatch | undefined;
  /** Pending while shaders compile, which overlaps the wait for the first bytes. */
  #compiling: Promise<void> | undefined;

  /** `input` is a buffer that already holds the stored bytes. `reference` serves the parity check. */
  constructor(
    readonly config: Omit<GPUConfig, 'output'>,
    reference: ReferenceReader,
    readonly input?: GPUBuffer,
  ) {
    this.#device = requireDevice(config);
    refuseOptions(config, ['out'], 'a load to the GPU');
    this.#warn = callback(config.onWarning, 'onWarning') ?? console.warn;
    this.#parity = ParityCheck.of(config.loaderDebug, reference);
  }

  get #watched(): DeviceWatch {
    return this.#watch as DeviceWatch;
  }

  start(load: PlannedLoad, runner: Runner, operation: Operation): void {
    this.#load = load;
    this.#runner = runner;
    for (const buffer of placeOnGpu(load, this.config, this.input))
      this.buffers[this.#callersCount++] = buffer;
    this.buffers.length = load.places.bufferSizes.length;
    const surprising = load.tensors.findIndex((_, weight) => load.planOf(weight).warn);
    if (surprising >= 0)
      this.#warn(`Tensor ${JSON.stringify(load.nameOf(surprising))}: ${load.planOf(surprising).reason}.`);
    this.#watch = new DeviceWatch(this.#device, operation);
    this.#watch.guard(() => runner.useDevice(this.#device));
    const compiled = compileKernels(this.#device, load.planner);
    if (!compiled) return;
    this.#compiling = operation.until(compiled).then((failure) => {
      operation.signal.throwIfAborted();
      if (failure) this.#decodeOnCpu(failure);
      this.#compiling = undefined;
    });
    this.#compiling.catch(operation.fail);
  }

  #decodeOnCpu(failure: Error): void {
    if (this.input || this.config.decodeOn === 'gpu') throw failure;
    this.#runner.decodeOnCpu();
    this.#warn(`${failure.message} The CPU decodes instead.`);
  }

  open(weight: number): void {
    const load = this.#load;
    const first = load.firstOutput(weight);
    for (let output = first, end = load.firstOutput(weight + 1); output < end; output++) {
      const number = load.places.buffer[output] as number;
      if (this.buffers[number]) continue;
      this.buffers[number] = this.#device.createBuffer({
        label: this.config.pack ? 'tensorferry weights' : load.nameOf(weight),
        size: load.places.bufferSizes[number] as number,
        usage: USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST,
      });
    }
  }

  async round(steps: () => number): Promise<void> {
    if (this.#compiling) await this.#compiling;
    const moved = this.#watched.guard(() => {
      const bytes = steps();
      this.#runner.submit();
      return bytes;
    });
    return this.#watched.queued(moved);
  }

  take(weight: number): GPUResult {
    const load = this.#load;
    const first = load.firstOutput(weight);
    const plan = load.planOf(weight);
    const tensor = load.tensors[weight] as NamedLocation;
    const allocatedBuffers: GPUBuffer[] = [];
    const data = describeWeight(plan, tensor, !!this.config.split, (output) => {
      const number = load.places.buffer[first + output] as number;
      const buffer = this.buffers[number] as GPUBuffer;
      if (number < this.#callersCount) {
        if (buffer === this.input && plan.adoptsInput) allocatedBuffers.push(buffer);
      } else if (!this.config.pack || !this.#listed.has(number)) {
        allocatedBuffers.push(buffer);
        if (this.config.pack) this.#listed.add(number);
      }
      return { buffer, offset: load.places.offset[first + output] as number };
    });
    for (const form of plan.forms) devices.set(deliveredLocation(form, tensor, plan), this.#device);
    this.#parity?.note(tensor, plan, data);
    return { data, allocatedBuffers };
  }

  async settle(): Promise<void> {
    const [overflowed] = new Uint32Array(await this.#watched.read(() => this.#runner.readOverflow()));
    if (overflowed) {
      this.#runner.blameOverflow(overflowed - 1);
      throw lastError();
    }
    await this.#parity?.report(this.#watched, this.#warn);
  }

  release(weight: number): void {
    const load = this.#load;
    for (const number of load.places.buffer.subarray(
      load.firstOutput(weight),
      load.firstOutput(weight + 1),
    )) {
      if (this.config.pack) this.#released.add(number);
      else if (number >= this.#callersCount) this.buffers[number] = undefined;
    }
  }

  stop(failed: boolean): void {
    for (let number = this.#callersCount; failed && number < this.buffers.length; number++) {
      if (!this.#released.has(number)) this.buffers[number]?.destroy();
    }
    this.#watch?.stop();
  }
}
