// What the headers say about a tensor, in the terms that every listing shares.
import { dtypeInfo } from '../dtypes.js';
import type { ModelTensor } from '../location.js';
import type { Model } from '../model/model.js';
import { elementCount, type TensorRun } from './layout.js';
import type { SkippedTensor, TensorFacts } from './model-types.js';

/** Up to this many values are kept whole for percentiles: Statistics::kMostKeptValues. */
const MOST_KEPT_VALUES = 65536;

/** The bytes of a tensor together with its scales and other companions. */
export function storedSize(model: Model, tensor: ModelTensor): number {
  const companions = tensor.storage?.companions ?? [];
  return companions.reduce(
    (sum, { tensorId }) => sum + (model.storedTensors.get(tensorId)?.size ?? 0),
    tensor.size ?? 0,
  );
}

/** The share of those bytes that some runs of values take up. */
export function sizeOfRuns(model: Model, runs: readonly TensorRun[]): number {
  const share = ({ tensor, count }: TensorRun) => count && count / elementCount(tensor.shape);
  return runs.reduce((sum, run) => sum + Math.round(storedSize(model, run.tensor) * share(run)), 0);
}

/** A tensor's type, with its quantization scheme where that says more: `Q4_K`, or `U32 (int4)`. */
export function storedType({ dtype, scheme }: ModelTensor): string {
  return scheme && scheme.toUpperCase() !== dtype ? `${dtype} (${scheme})` : dtype;
}

/** Whether the percentiles of `count` of a tensor's values, by default one slice, are exact. */
export function exactPercentiles(tensor: ModelTensor, count = elementCount(tensor.shape.slice(-2))): boolean {
  if (count <= MOST_KEPT_VALUES) return true;
  const { quantized, blockBytes = Infinity, blockSize = 1 } = dtypeInfo(tensor.dtype);
  const scaled = quantized || tensor.storage?.companions?.length || tensor.sourceTransform;
  return !scaled && blockBytes <= 2 * blockSize;
}

/** The first number that is a whole part of the name, as in `blk.7.attn_q` or `encoder/layer_7/query`. */
function layerOf(name: string): number | undefined {
  const [, digits] = /(?:^|[./]|(?:layer|block)s?_)(\d{1,9})(?:[./]|$)/.exec(name) ?? [];
  return digits === undefined ? undefined : Number(digits);
}

export function tensorFacts(model: Model, tensor: ModelTensor): TensorFacts {
  const { name, shape, role } = tensor;
  const size = storedSize(model, tensor);
  const bits = (8 * size) / elementCount(shape);
  return { name, type: storedType(tensor), shape, role, layer: layerOf(name), size, bits };
}

/** Asked once for each type, since a model may have a million tensors. */
const decodable = new Map<string, boolean>();

/** Why a tensor's values cannot be read, if its header shows that. */
export function whyUnreadable({ name, dtype, problem }: ModelTensor): SkippedTensor | undefined {
  if (problem) return { name, code: problem.code, message: problem.message };
  if (!decodable.has(dtype)) decodable.set(dtype, dtypeInfo(dtype).decodable);
  if (decodable.get(dtype)) return undefined;
  return { name, code: 'UNSUPPORTED_DTYPE', message: `${dtype} has no decoding to real numbers.` };
}
