// Turns WebGPU's late, silent failures into the failure of one load.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import { MAP_MODE_READ } from './config.js';

/** Bytes that may wait in the queue. Beyond this, a load stops reading until the GPU catches up. */
const BYTES_IN_FLIGHT = 8 * 2 ** 20;

const NUDGE_MILLISECONDS = 1;

/** Innermost first, which puts a cause before the validation errors that follow from it. */
const SCOPES = [
  ['out-of-memory', 'OUT_OF_MEMORY', 'The GPU is out of memory. Load fewer tensors, or keep them quantized'],
  ['internal', 'DEVICE_LOST', 'The GPU failed. Request a new device, or pass decodeOn: "cpu"'],
  [
    'validation',
    'INVALID_ARGUMENT',
    'WebGPU refused the work. Check that your buffers are alive and of this device',
  ],
] as const;

/** `device.lost` may never settle, so it gets one handler for all loads, which would otherwise pile up. */
const watchers = new WeakMap<GPUDevice, Set<Operation>>();

function deviceLost(detail: unknown): TensorFerryError {
  return new TensorFerryError(
    'DEVICE_LOST',
    `The GPU device was lost (${detail}). Request a new one and load again.`,
  );
}

function watchersOf(device: GPUDevice): Set<Operation> {
  const known = watchers.get(device);
  if (known) return known;
  const operations = new Set<Operation>();
  watchers.set(device, operations);
  device.lost.then(({ reason, message }) => {
    watchers.delete(device);
    for (const operation of operations) operation.fail(deviceLost(message || reason));
  });
  return operations;
}

export class DeviceWatch {
  readonly #watchers: Set<Operation>;
  #verdicts: Promise<unknown> = Promise.resolve();
  readonly #inFlight: { bytes: number; done: Promise<unknown> }[] = [];
  #bytesInFlight = 0;

  constructor(
    readonly device: GPUDevice,
    readonly operation: Operation,
  ) {
    this.#watchers = watchersOf(device).add(operation);
  }

  /** Runs `work` inside error scopes. They are closed before anything else runs, so the caller's stay clean. */
  guard<T>(work: () => T): T {
    for (const [filter] of SCOPES.toReversed()) this.device.pushErrorScope(filter);
    try {
      return work();
    } finally {
      const popped = Promise.all(SCOPES.map(() => this.device.popErrorScope()));
      this.#verdicts = Promise.all([popped, this.#verdicts]).then(
        ([errors]) =>
          SCOPES.forEach(([, code, message], i) => {
            const cause = errors[i];
            if (cause)
              this.operation.fail(new TensorFerryError(code, `${message}. (${cause.message})`, { cause }));
          }),
        (error) => this.operation.fail(deviceLost(error)),
      );
    }
  }

  /** Notes that bytes were queued, and resolves when there is room for more. */
  async queued(bytes: number): Promise<void> {
    if (!bytes) return;
    this.#inFlight.push({ bytes, done: this.device.queue.onSubmittedWorkDone().catch(() => {}) });
    this.#bytesInFlight += bytes;
    for (
      let oldest = this.#inFlight[0];
      oldest && this.#bytesInFlight > BYTES_IN_FLIGHT;
      oldest = this.#inFlight[0]
    ) {
      await this.#waitFor(oldest.done);
      if (oldest !== this.#inFlight[0]) continue;
      this.#inFlight.shift();
      this.#bytesInFlight -= oldest.bytes;
    }
  }

  /** Reads and destroys a mappable buffer, once all guarded work has passed. A lost device fails only here. */
  async read(create: () => GPUBuffer): Promise<ArrayBuffer> {
    const buffer = this.guard(create);
    try {
      const mapped = this.guard(() => buffer.mapAsync(MAP_MODE_READ)).then(
        () => undefined,
        (error) => deviceLost(error),
      );
      const [loss] = await this.#waitFor(Promise.all([mapped, this.#verdicts, this.#inFlight.at(-1)?.done]));
      this.operation.signal.throwIfAborted();
      if (loss) throw loss;
      return buffer.getMappedRange().slice(0);
    } finally {
      buffer.destroy();
    }
  }

  /** Firefox settles the GPU's promises only at a submit, or else every 100 ms (Mozilla bug 1870699). */
  async #waitFor<T>(work: Promise<T>): Promise<T> {
    const nudging = setInterval(() => this.device.queue.submit([]), NUDGE_MILLISECONDS);
    try {
      return await this.operation.until(work);
    } finally {
      clearInterval(nudging);
    }
  }

  stop(): void {
    this.#watchers.delete(this.operation);
  }
}
