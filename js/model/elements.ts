// Reads any runs of a tensor's elements, for the analysis functions and the parity check.
import { arrayDestination } from '../load/arrays.js';
import { createLoad } from '../load/bindings.js';
import { planJob } from '../load/request.js';
import { type Destination, onlyResult, spansOf } from '../load/run.js';
import type { Span } from '../location.js';
import type { TransferOptions, TypedArray } from '../options.js';
import { type Handle, parse } from '../wasm.js';
import type { TensorReader } from './reader.js';

/** Runs of flat element indices, ascending. */
export type ElementRanges = readonly (readonly [first: number, count: number])[];

/** The runs' values, end to end. */
export async function readElements(
  reader: TensorReader,
  name: string,
  ranges: ElementRanges,
  options: TransferOptions & { output?: 'auto' | 'f32'; out?: TypedArray },
): Promise<TypedArray> {
  const requests = [reader.request(reader.find(name), { ranges, output: options.output })];
  return onlyResult(
    await reader.load(
      { requests, destination: arrayDestination({ ...reader.withLayout({}), out: options.out }) },
      options,
    ),
  );
}

/** Feeds the runs' values to a C++ ValueSink, in fixed memory. */
export async function scanElements(
  reader: TensorReader,
  name: string,
  ranges: ElementRanges,
  sink: Handle,
  options: TransferOptions,
): Promise<void> {
  const destination: Destination<void> = {
    config: { destination: 'sink', ...reader.withLayout({}) },
    start: (load) => load.useSink(sink),
    take() {},
  };
  await reader.load(
    { requests: [reader.request(reader.find(name), { ranges, output: 'f32' })], destination },
    options,
  );
}

/** Where an element is stored. The offsets are those of the smallest run of whole bytes that holds it. */
export function locateElement(reader: TensorReader, name: string, index: number) {
  const request = reader.request(reader.find(name), { ranges: [[index, 1]], output: 'f32' });
  const load = createLoad({ destination: 'array', ...reader.withLayout({}) });
  try {
    planJob(load, request);
    const [blockIndex, indexInBlock, tensorByteOffset] = parse<[number, number, number]>(
      load.locate(0, index),
    );
    const { shardIndex, offset } = spansOf(request, [0, tensorByteOffset, 1])[0] as Span;
    return { blockIndex, indexInBlock, tensorByteOffset, fileByteOffset: offset, shardIndex };
  } finally {
    load.delete();
  }
}
