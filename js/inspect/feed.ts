// All that the analysis functions ask of a load: the values of some tensors, fed to C++ sinks.
import type { Runner } from '../../wasm/prebuilt/tensorferry.js';
import type { Destination } from '../load/run.js';
import { selectedElements } from '../load/selection.js';
import { cpuSettings } from '../load/settings.js';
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
  let running: Runner;
  const destination: Destination<void> = {
    buffers: [],
    roundBytes: 1, // One step, so that `hold` is asked before each.
    start(_load, runner) {
      running = runner;
    },
    open: (weight) => running.useSink(feed.sink(weight)),
    async round(steps) {
      await feed.hold?.();
      feed.signal?.throwIfAborted();
      steps();
    },
    take: (weight) => feed.done?.(weight),
  };
  const weights = runs.map(({ tensor, first, count }) =>
    reader.part(tensor, 'f32', selectedElements([[first, count]])),
  );
  const settings = cpuSettings('sink', reader.catalog.q4kLayout);
  await reader.load({ settings, weights, destination, sequential: feed.sequential }, feed);
}
