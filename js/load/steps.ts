// The steps of a load, as columns: a load may have millions, so none is an object.
import type { StepColumns } from '../../wasm/prebuilt/tensorferry.js';
import type { Reads } from '../transfer/reads.js';
import { wasm } from '../wasm.js';
import type { PlannedLoad } from './planned.js';

/** Few enough to be listed in a short task, and in little memory. */
const STEPS_AT_ONCE = 8192;

export interface Steps extends Reads {
  readonly weight: Uint32Array;
  /** What each step adds to the progress. */
  readonly newBytes: Uint32Array;
  /** How many runs of bytes each step is given. */
  readonly needCount: Uint8Array;
}

/** `pause` is awaited between slices of the work. */
export async function listSteps(load: PlannedLoad, pause: () => Promise<void> | undefined): Promise<Steps> {
  const count = load.planner.stepCount();
  const slices: StepColumns[] = [];
  for (let first = 0; first < count; first += STEPS_AT_ONCE) {
    if (first) await pause();
    slices.push(wasm().listSteps(load.planner, first, STEPS_AT_ONCE));
  }
  const joined = <Column extends { set(values: Float64Array, at: number): void }>(
    Type: new (length: number) => Column,
    name: keyof StepColumns,
    start = 0,
  ) => {
    const column = new Type(slices.reduce((sum, slice) => sum + slice[name].length, start));
    for (const slice of slices) {
      column.set(slice[name], start);
      start += slice[name].length;
    }
    return column;
  };
  const weight = joined(Uint32Array, 'weight');
  const firstSpan = joined(Uint32Array, 'spanCount', 1);
  for (let step = 1; step <= count; step++) (firstSpan[step] as number) += firstSpan[step - 1] as number;
  const steps = {
    weight,
    newBytes: joined(Uint32Array, 'newBytes'),
    needCount: joined(Uint8Array, 'needCount'),
    firstSpan,
    input: joined(Uint8Array, 'input'),
    file: joined(Uint32Array, 'file'),
    offset: joined(Float64Array, 'offset'),
    size: joined(Uint32Array, 'size'),
    tensorOf: (step: number) => load.nameOf(weight[step] as number),
  };
  slices.length = 0; // `tensorOf` would keep them alive.
  return steps;
}
