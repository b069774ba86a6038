// Places a load on the GPU: first in the caller's buffers, as `target` says, and then in ours.
import { isAbsent } from '../checks.js';
import { invalidArgument } from '../errors.js';
import { type NamedLocation, type PlannedLoad, type Refuse, rethrow } from '../load/planned.js';
import type { GPUConfig, Target } from '../options.js';
import { lastError } from '../wasm.js';
import { USAGE } from './config.js';

/** Returns the caller's buffers, which are the first of the load's. `input` holds the stored bytes. */
export function placeOnGpu(
  load: PlannedLoad,
  { target, split }: Pick<GPUConfig, 'target' | 'split'>,
  input?: GPUBuffer,
  refuse: Refuse = rethrow,
): GPUBuffer[] {
  const numbers = new Map<GPUBuffer, number>();
  const numberOf = (buffer: GPUBuffer) => {
    const { size = 0, usage = 0 } = buffer ?? {};
    if (!numbers.has(buffer))
      numbers.set(
        buffer,
        load.planner.addBuffer(size, !!(usage & USAGE.COPY_DST), !!(usage & USAGE.STORAGE)),
      );
    return numbers.get(buffer) as number;
  };
  const aim = (weight: number, output: number, place: Target | undefined) => {
    if (isAbsent(place)) return;
    const offset = typeof (place.offset ?? 0) === 'number' ? (place.offset ?? 0) : Number.NaN;
    if (!load.planner.aim(load.firstOutput(weight) + output, numberOf(place.buffer), offset))
      refuse(weight, lastError());
  };

  if (input) numberOf(input);
  if (typeof target === 'function') {
    load.tensors.forEach((tensor: NamedLocation, weight) => {
      for (const { companion, name: dtype, shape, outputs } of load.planOf(weight).forms) {
        for (const { index, byteLength, rowStart, rowCount } of outputs)
          aim(weight, index, target(tensor, companion, { dtype, shape, byteLength, rowStart, rowCount }));
      }
    });
  } else if (split && !isAbsent(target)) {
    const message = 'With `split`, `target` must be a function, which is asked for each part.';
    throw invalidArgument(message, { tensor: load.nameOf(0) });
  } else {
    aim(0, 0, target);
  }
  load.place(refuse);
  return [...numbers.keys()];
}
