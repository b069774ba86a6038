// Outputs that are buffers on the caller's device.
import type { Load } from '../load/bindings.js';
import type { Destination, Job } from '../load/run.js';
import type { GPUConfig } from '../options.js';
import type { GPULoadResult } from '../results.js';
import { check, toError } from '../wasm.js';
import { requireDevice, routingFields, USAGE } from './config.js';
import { checkParity, type ReferenceReader } from './parity.js';
import { DeviceWatch } from './watch.js';
import { type AnyWeight, describeWeight } from './weights.js';

export type GPUResult = GPULoadResult<AnyWeight>;

/** What C++ needs to know of the caller's `target`. */
export function targetFields({ target }: Pick<GPUConfig, 'target'>, input?: GPUBuffer): object | undefined {
  if (!target) return undefined;
  const { size, usage = 0 } = target.buffer ?? {};
  return {
    offset: target.offset ?? 0,
    size,
    isInput: target.buffer === input,
    storage: !!(usage & USAGE.STORAGE),
    copyDst: !!(usage & USAGE.COPY_DST),
  };
}

/** `input` is a buffer that already holds the stored bytes. `reference` serves the parity check. */
export function gpuDestination(
  config: Omit<GPUConfig, 'output'>,
  reference: ReferenceReader,
  input?: GPUBuffer,
): Destination<GPUResult> {
  const device = requireDevice(config);
  const { onWarning = console.warn, target } = config;
  const toCompare: [Job, GPUBuffer][] = [];
  let warned = false;
  let load: Load;
  let watch: DeviceWatch;

  return {
    config: routingFields(config),
    start(started, operation) {
      load = started;
      watch = new DeviceWatch(device, operation);
      watch.guard(() => load.useDevice(device, input, target?.buffer));
    },
    accept({ plan: { forms, warning } }) {
      for (const { tooLarge } of forms) if (tooLarge) throw toError(tooLarge);
      if (warning && !warned) onWarning(warning);
      warned ||= !!warning;
    },
    batch(steps) {
      const moved = watch.guard(() => {
        const bytes = steps();
        load.submit();
        return bytes;
      });
      return watch.queued(moved);
    },
    take(job) {
      const allocatedBuffers: GPUBuffer[] = [];
      let output = 0;
      const data = describeWeight(job.plan.forms, job.request.fields.name, config.split, () => {
        const buffer =
          load.takeBuffer(job.index, output) ?? (output ? undefined : target?.buffer) ?? (input as GPUBuffer);
        output++;
        if (buffer !== target?.buffer) allocatedBuffers.push(buffer);
        return buffer;
      });
      if (job.plan.paritySamples && !target) toCompare.push([job, allocatedBuffers[0] as GPUBuffer]);
      return { data, allocatedBuffers };
    },
    async settle() {
      const [overflowed] = new Uint32Array(await watch.read(() => load.readOverflow()));
      if (overflowed) check(load.failWithOverflow(overflowed - 1));
      for (const [job, buffer] of toCompare.splice(0))
        onWarning(await checkParity(watch, job, buffer, reference));
    },
    discard({ allocatedBuffers }) {
      for (const buffer of allocatedBuffers) if (buffer !== input) buffer.destroy();
    },
    stop: () => watch?.stop(),
  };
}
