import { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import type { ModelTensor } from '../location.js';
import { readElements } from '../model/elements.js';
import { type Model, readerOf } from '../model/model.js';
import type { TypedArray } from '../options.js';
import { wasm } from '../wasm.js';
import { feed, readReport } from './accumulators.js';
import { CHUNK_VALUES, elementCount, findSlice, readableTensor } from './layout.js';
import { inTurn } from './turns.js';
import type { CompareOptions, TensorComparison } from './types.js';

const describe = ({ shape, layout }: ModelTensor) =>
  `[${shape.join(', ')}]${layout === 'column' ? ', transposed' : ''}`;

/** The distance between one tensor in two models, streamed. The two must have the same shape. */
export async function compareTensors(
  modelA: Model,
  modelB: Model,
  name: string,
  options: CompareOptions = {},
): Promise<TensorComparison> {
  const { nameB = name, signal, onProgress } = options;
  const a = readableTensor(modelA, name, options);
  const b = readableTensor(modelB, nameB, options);
  if (describe(a) !== describe(b)) {
    const message = `Only tensors of one shape can be compared, not ${describe(a)} and ${describe(b)}.`;
    throw new TensorFerryError('SIZE_MISMATCH', message, { tensor: name });
  }
  const elements = elementCount(a.shape);
  const { first, count } =
    options.slice === undefined ? { first: 0, count: elements } : findSlice(modelA, name, options);
  const bytesOf = (values: number) => Math.round(((a.size ?? 0) + (b.size ?? 0)) * (values / elements));

  const compare = async (reads: Operation) => {
    const read = (done: number, spare?: TypedArray[]) => {
      const length = Math.min(CHUNK_VALUES, count - done);
      const ranges = [[first + done, length]] as const;
      const into = (side: number) => ({ signal: reads.signal, out: spare?.[side]?.subarray(0, length) });
      const pair = Promise.all([
        readElements(readerOf(modelA), name, ranges, into(0)),
        readElements(readerOf(modelB), nameB, ranges, into(1)),
      ]);
      pair.catch(() => {});
      return pair;
    };
    const comparison = new (wasm().Comparison)();
    try {
      let spare: TypedArray[] | undefined;
      for (let done = 0, next = read(0); done < count; ) {
        const pair = await next;
        done += pair[0].length;
        if (done < count) next = read(done, spare);
        feed(comparison, ...pair);
        spare = pair;
        onProgress?.({ loadedBytes: bytesOf(done), totalBytes: bytesOf(count), tensor: name });
      }
      return readReport(['rmse', 'maxError', 'cosine', 'valid', 'nonFiniteCount'], () =>
        comparison.report(),
      )[0];
    } finally {
      comparison.delete();
    }
  };
  return inTurn(modelA, signal, () => Operation.run([signal], compare));
}
