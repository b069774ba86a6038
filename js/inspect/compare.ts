import { TensorFerryError } from '../errors.js';
import type { ModelTensor } from '../location.js';
import type { Model } from '../model/model.js';
import { sizeOfRuns } from './describe.js';
import { findSlice, readableTensor, wholeTensor } from './layout.js';
import { comparePairs } from './lock-step.js';
import { JointProgress } from './progress.js';
import type { Pair } from './sections.js';
import type { CompareOptions, TensorComparison } from './types.js';

/** Two tensors can be compared value by value if this is the same for both. */
export const arrangement = ({ shape, layout }: ModelTensor) =>
  `[${shape.join(', ')}]${layout === 'column' ? ', transposed' : ''}`;

/** The bytes that some pairs take up in each model. */
export function sizesOfPairs(modelA: Model, modelB: Model, pairs: readonly Pair[]): [number, number] {
  const others = pairs.map(({ other, first, count }) => ({ tensor: other, first, count }));
  return [sizeOfRuns(modelA, pairs), sizeOfRuns(modelB, others)];
}

/** The distance between one tensor in two models, streamed. The two must have the same shape. */
export async function compareTensors(
  modelA: Model,
  modelB: Model,
  name: string,
  options: CompareOptions = {},
): Promise<TensorComparison> {
  const { nameB = name, signal, onProgress } = options;
  const tensor = readableTensor(modelA, name, options);
  const other = readableTensor(modelB, nameB, options);
  if (arrangement(tensor) !== arrangement(other)) {
    const message = `Only tensors of one shape can be compared, not ${arrangement(tensor)} and ${arrangement(other)}.`;
    throw new TensorFerryError('SIZE_MISMATCH', message, { tensor: name });
  }
  const { first, count } =
    options.slice === undefined ? wholeTensor(tensor) : findSlice(modelA, name, options);
  const pairs = [{ tensor, other, first, count }];
  const [sizeA, sizeB] = sizesOfPairs(modelA, modelB, pairs);
  let result: TensorComparison | undefined;
  await comparePairs(modelA, modelB, pairs, {
    signal,
    progress: new JointProgress(sizeA + sizeB, onProgress),
    onPair(_pair, _summary, comparison) {
      result = comparison;
    },
  });
  return result as TensorComparison;
}
