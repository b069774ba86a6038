// All that the analysis functions ask of a load: the values of some tensors, fed to C++ sinks.
import type { Load } from '../load/bindings.js';
import type { Destination } from '../load/run.js';
import type { ModelTensor } from '../location.js';
import { type Model, readerOf } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import type { ValueSink } from './accumulators.js';
import type { TensorRun } from './layout.js';

export interface Feed extends TransferOptions {
  /** Where the values of `runs[index]` go. */
  sink(index: number): ValueSink;
  /** Called once that run's values have all gone there. */
  done?(index: number): void;
  /** Asked before more values are decoded. A promise holds the load back. */
  hold?(): Promise<void> | undefined;
  /** Whether values must come in the order of the files. */
  readonly sequential?: boolean;
}

/** Reads the runs in one load. */
export async function feedSinks(model: Model, runs: readonly TensorRun[], feed: Feed): Promise<void> {
  const reader = readerOf(model);
  let running: Load;
  const destination: Destination<void> = {
    config: { destination: 'sink', ...reader.withLayout({}) },
    start(load) {
      running = load;
    },
    array(job) {
      running.useSink(feed.sink(job.index));
      return new Uint8Array();
    },
    async batch(steps) {
      await feed.hold?.();
      feed.signal?.throwIfAborted();
      steps();
    },
    take: (job) => feed.done?.(job.index),
  };
  const requests = runs.map(({ tensor, first, count }) =>
    reader.request(tensor, { ranges: [[first, count]], output: 'f32' }),
  );
  await reader.load({ requests, destination }, feed);
}

/** How the file that holds a tensor can be read. */
export async function accessTo(model: Model, { shardIndex }: ModelTensor) {
  const source = await readerOf(model).files[shardIndex]?.source();
  return { remote: source?.remote ?? false, seekable: source?.seekable ?? true };
}
