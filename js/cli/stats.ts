import { elementCount, findSlice } from '../inspect/layout.js';
import { runStats } from '../inspect/stats.js';
import type { SliceStats } from '../inspect/types.js';
import type { ModelTensor } from '../location.js';
import { readerOf } from '../model/model.js';
import { type Command, EXIT, FAULTS } from './command.js';
import { formatCount, table } from './text.js';

type Measured = Pick<ModelTensor, 'name' | 'dtype' | 'shape'> & { slice?: number } & SliceStats;

const HEADINGS = ['Tensor', 'Type', 'Min', 'Max', 'Mean', 'Std', '1%', '99%', 'Zeros', 'NaN', 'Inf'];

const formatMeasure = (value: number) => (Number.isNaN(value) ? '-' : `${Number(value.toPrecision(5))}`);

const row = (tensor: Measured) => [
  tensor.name,
  tensor.dtype,
  ...[tensor.min, tensor.max, tensor.mean, tensor.std, tensor.pLower, tensor.pUpper].map(formatMeasure),
  ...[tensor.zeroCount, tensor.nanCount, tensor.infCount].map(formatCount),
];

/** Measures the named tensors, or all of them. */
export const stats: Command = {
  operands: [0, Infinity],
  async run({ model, operands, slice, signal, meter }) {
    const chosen = operands.length
      ? operands.map((name) => readerOf(model).find(name))
      : [...model.tensors.values()];
    const skipped = chosen.flatMap(({ name, problem }) => (problem ? [{ name, ...problem }] : []));
    const passes = chosen
      .filter(({ problem }) => !problem)
      .map((tensor) => {
        const count = elementCount(tensor.shape);
        const run = slice === undefined ? { first: 0, count } : findSlice(model, tensor.name, { slice });
        return { tensor, run, bytes: (tensor.size ?? 0) * (run.count / count || 0) };
      });
    meter.expect(passes.reduce((sum, { bytes }) => sum + bytes, 0));

    const tensors: Measured[] = [];
    for (const { tensor, run, bytes } of passes) {
      const { name, dtype, shape } = tensor;
      const measures = await runStats(model, name, run, { signal, onProgress: meter.step(bytes) });
      tensors.push({ name, dtype, shape, slice, ...measures });
    }
    return {
      exitCode: skipped.reduce<number>(
        (worst, { code }) => Math.max(worst, FAULTS[code] ?? EXIT.failed),
        EXIT.ok,
      ),
      json: () => ({ tensors, skipped }),
      lines: () => [
        ...table('llrrrrrrrrr', [HEADINGS, ...tensors.map(row)]),
        ...skipped.map(({ name, message }) => `Skipped ${name}: ${message}`),
      ],
    };
  },
};
