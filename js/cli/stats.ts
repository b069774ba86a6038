import { exactPercentiles } from '../inspect/describe.js';
import { findSlice, wholeTensor } from '../inspect/layout.js';
import { measureRuns, readableRuns } from '../inspect/scan.js';
import { readStats } from '../inspect/stats.js';
import type { SliceStats } from '../inspect/types.js';
import type { ModelTensor } from '../location.js';
import { readerOf } from '../model/model.js';
import { wasm } from '../wasm.js';
import { type Command, exitCodeOf, worstExitCode } from './command.js';
import { formatCount, measureCell, skippedLine, table } from './text.js';

type Measured = Pick<ModelTensor, 'name' | 'dtype' | 'shape'> & SliceStats & { exactPercentiles: boolean };

const HEADINGS = ['Tensor', 'Type', 'Min', 'Max', 'Mean', 'Std', '1%', '99%', 'Zeros', 'NaN', 'Inf'];

function row(tensor: Measured): string[] {
  const extreme = (value: number) =>
    tensor.dtype === 'F64' && tensor.valid ? `${value}` : measureCell(value);
  const percentile = (value: number) =>
    tensor.exactPercentiles || !tensor.valid ? measureCell(value) : `~${measureCell(value, 4)}`;
  return [
    tensor.name,
    tensor.dtype,
    ...[tensor.min, tensor.max].map(extreme),
    ...[tensor.mean, tensor.std].map((value) => measureCell(value)),
    ...[tensor.pLower, tensor.pUpper].map(percentile),
    ...[tensor.zeroCount, tensor.nanCount, tensor.infCount].map(formatCount),
  ];
}

/** Measures the named tensors, or all of them. */
export const stats: Command = {
  models: 1,
  operands: [0, Infinity],
  async run({ models: [model], operands, slice, signal, onProgress }) {
    const chosen = readableRuns(
      readerOf(model).choose(operands.length ? operands : undefined),
      slice === undefined ? wholeTensor : ({ name }) => findSlice(model, name, { slice }),
    );
    const found = await measureRuns(
      model,
      chosen.runs,
      {
        start: ({ count }) => new (wasm().Statistics)(count),
        finish(statistics, { tensor, count }) {
          const { name, dtype, shape } = tensor;
          const measures = readStats(statistics);
          return {
            name,
            dtype,
            shape,
            slice,
            ...measures,
            exactPercentiles: exactPercentiles(tensor, count),
          };
        },
      },
      { signal, onProgress },
    );
    const skipped = [...chosen.skipped, ...found.skipped];
    return {
      exitCode: worstExitCode(skipped.map(exitCodeOf)),
      json: () => ({ tensors: found.rows, skipped }),
      lines: () => [...table('llrrrrrrrrr', [HEADINGS, ...found.rows.map(row)]), ...skipped.map(skippedLine)],
    };
  },
};
