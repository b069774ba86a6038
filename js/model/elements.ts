// Reads any runs of a tensor's elements, for the analysis functions and the parity check.
import { ArrayDestination } from '../load/arrays.js';
import { PlannedLoad } from '../load/planned.js';
import { type ElementRanges, selectedElements } from '../load/selection.js';
import { cpuSettings } from '../load/settings.js';
import type { TransferOptions, TypedArray } from '../options.js';
import { wasm } from '../wasm.js';
import { addWeight, type TensorReader } from './reader.js';

export type { ElementRanges };

/** The runs' values, end to end. */
export async function readElements(
  reader: TensorReader,
  name: string,
  ranges: ElementRanges,
  options: TransferOptions & { output?: 'auto' | 'f32'; out?: TypedArray },
): Promise<TypedArray> {
  const settings = cpuSettings('array', reader.catalog.q4kLayout);
  const weights = [reader.part(reader.find(name), options.output, selectedElements(ranges))];
  const [values] = await reader.load(
    { settings, weights, destination: new ArrayDestination(options.out) },
    options,
  );
  return values as TypedArray;
}

/** Where an element is stored. The offsets are those of the smallest run of whole bytes that holds it. */
export function locateElement(reader: TensorReader, name: string, index: number) {
  reader.closed.throwIfAborted();
  const load = new PlannedLoad(reader.catalog.handle, cpuSettings('sink', reader.catalog.q4kLayout));
  try {
    addWeight(load, reader.part(reader.find(name), 'f32', selectedElements([[index, 1]])));
    const [blockIndex = 0, indexInBlock = 0, tensorByteOffset = 0, shardIndex = 0, fileByteOffset = 0] =
      wasm().locate(load.planner);
    return { blockIndex, indexInBlock, tensorByteOffset, fileByteOffset, shardIndex };
  } finally {
    load.delete();
  }
}
