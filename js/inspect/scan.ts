// Measures every tensor of a model in one load.
import { callback, checkTransferOptions } from '../checks.js';
import type { ModelTensor } from '../location.js';
import { type Model, readerOf } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import { wasm } from '../wasm.js';
import type { ValueSink } from './accumulators.js';
import { sizeOfRuns, tensorFacts, whyUnreadable } from './describe.js';
import { pastFaults } from './faults.js';
import { feedSinks } from './feed.js';
import { type TensorRun, wholeTensor } from './layout.js';
import type { ModelScan, ScanOptions, ScanPlan, SkippedTensor, TensorChoice } from './model-types.js';
import { JointProgress } from './progress.js';

/** Sets apart the tensors that cannot be read. */
export function readableRuns(tensors: readonly ModelTensor[], runOf = wholeTensor) {
  return {
    runs: tensors.filter((tensor) => !whyUnreadable(tensor)).map(runOf),
    skipped: tensors.flatMap((tensor) => whyUnreadable(tensor) ?? []),
  };
}

/** How one run is measured. @internal */
export interface Measure<Accumulator extends ValueSink, Row> {
  start(run: TensorRun): Accumulator;
  finish(accumulator: Accumulator, run: TensorRun): Row;
}

/** Gives a row for each run that can be read, in their order. Only the runs under way hold an accumulator. @internal */
export async function measureRuns<Accumulator extends ValueSink, Row>(
  model: Model,
  runs: readonly TensorRun[],
  measure: Measure<Accumulator, Row>,
  { signal, onProgress }: TransferOptions,
): Promise<{ rows: Row[]; skipped: SkippedTensor[] }> {
  signal?.throwIfAborted();
  const rows = new Map<string, Row>();
  const progress = new JointProgress(sizeOfRuns(model, runs), onProgress);

  async function pass(runs: readonly TensorRun[]) {
    const open = new Map<number, Accumulator>();
    const sink = (index: number) => {
      const accumulator = open.get(index) ?? measure.start(runs[index] as TensorRun);
      open.set(index, accumulator);
      return accumulator;
    };
    const done = (index: number) => {
      const run = runs[index] as TensorRun;
      const accumulator = sink(index);
      rows.set(run.tensor.name, measure.finish(accumulator, run));
      open.delete(index);
      accumulator.delete();
    };
    try {
      await feedSinks(model, runs, {
        sink,
        done,
        signal,
        onProgress: progress.part(sizeOfRuns(model, runs)),
      });
    } finally {
      for (const accumulator of open.values()) accumulator.delete();
    }
  }
  const skipped = await pastFaults(runs, pass, (name) => rows.has(name));
  return { rows: runs.flatMap(({ tensor }) => rows.get(tensor.name) ?? []), skipped };
}

/** What `scanModel` would read. */
export function planScan(model: Model, options: TensorChoice = {}): ScanPlan {
  const { runs, skipped } = readableRuns(readerOf(model).choose(options.filter));
  return { fetchBytes: sizeOfRuns(model, runs), tensorCount: runs.length, skipped };
}

/** The statistics of every tensor, from one load and in fixed memory. */
export async function scanModel(model: Model, options: ScanOptions = {}): Promise<ModelScan> {
  checkTransferOptions(options);
  const onTensor = callback(options.onTensor, 'onTensor');
  const { runs, skipped } = readableRuns(readerOf(model).choose(options.filter));
  const found = await measureRuns(
    model,
    runs,
    {
      start: () => new (wasm().Summarizer)(),
      finish(summarizer, { tensor }) {
        const row = { ...tensorFacts(model, tensor), ...summarizer.summary() };
        onTensor?.(row);
        return row;
      },
    },
    options,
  );
  return { tensors: found.rows, skipped: [...skipped, ...found.skipped] };
}
