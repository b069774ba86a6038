import { diffModels } from '../inspect/diff.js';
import type { ModelDiff, TensorDiff } from '../inspect/model-types.js';
import type { Model } from '../model/model.js';
import { type Command, exitCodeOf, worstExitCode } from './command.js';
import { formatCount, formatShape, measureCell, plural, preview, section, skippedLine } from './text.js';

const HEADINGS = ['Tensor', 'Type A', 'Type B', 'Relative error', 'Cosine', 'RMSE', 'Max error', 'Std A'];

const differs = ({ maxError, nonFiniteChanges }: TensorDiff) => maxError > 0 || nonFiniteChanges > 0;

const row = (tensor: TensorDiff) => [
  tensor.name,
  tensor.type,
  tensor.typeB,
  measureCell(tensor.relativeError),
  measureCell(tensor.cosine, 8),
  ...[tensor.rmse, tensor.maxError, tensor.std].map((value) => measureCell(value)),
  tensor.nonFiniteChanges ? `NaN or infinity differs in ${plural(tensor.nonFiniteChanges, 'place')}` : '',
];

function describe({ tensors, onlyInA, onlyInB, mismatched, metadata, skipped }: ModelDiff): string[] {
  const shapes = mismatched.map(({ name, shapeA, shapeB }) => {
    const [a, b] = [formatShape(shapeA), formatShape(shapeB)];
    return [name, a, a === b ? `${b}, transposed` : b];
  });
  const shown = (value: unknown) => (value === undefined ? '(missing)' : preview(value));
  const names = (heading: string, list: string[]) =>
    section(
      'l',
      [heading],
      list.map((name) => [name]),
    );
  const changed = formatCount(tensors.filter(differs).length);
  return [
    `Values differ in ${changed} of ${plural(tensors.length, 'tensor')} compared.`,
    ...section('lllrrrrrl', HEADINGS, tensors.map(row)),
    ...section('lll', ['Not comparable', 'Shape A', 'Shape B'], shapes),
    ...names('Only in A', onlyInA),
    ...names('Only in B', onlyInB),
    ...section(
      'lll',
      ['Key', 'Value A', 'Value B'],
      metadata.map(({ key, a, b }) => [key, shown(a), shown(b)]),
    ),
    ...(skipped.length ? ['', ...skipped.map(skippedLine)] : []),
  ];
}

/** Compares the named tensors of two models, or all of them and the metadata. */
export const diff: Command = {
  models: 2,
  operands: [0, Infinity],
  async run({ models: [a, b], operands, signal, onProgress }) {
    const filter = operands.length ? operands : undefined;
    const found = await diffModels(a, b as Model, { filter, signal, onProgress });
    return {
      exitCode: worstExitCode(found.skipped.map(exitCodeOf)),
      json: () => found,
      lines: () => describe(filter ? { ...found, metadata: [] } : found),
    };
  },
};
