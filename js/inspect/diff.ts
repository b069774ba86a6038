// What differs between two models: their headers, and the values of every tensor that they share.
import { callback, checkTransferOptions } from '../checks.js';
import { type Model, readerOf } from '../model/model.js';
import { arrangement, sizesOfPairs } from './compare.js';
import { tensorFacts, whyUnreadable } from './describe.js';
import { pastFaults } from './faults.js';
import { wholeTensor } from './layout.js';
import { comparePairs } from './lock-step.js';
import type {
  DiffPlan,
  HeaderDiff,
  ModelDiff,
  ScanOptions,
  TensorChoice,
  TensorDiff,
} from './model-types.js';
import { JointProgress } from './progress.js';
import type { Pair } from './sections.js';

const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || ArrayBuffer.isView(value);

/** Numbers are compared by value, since writers differ in the integer type that they give a key. */
function sameValue(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true;
  if (isList(a) || isList(b)) {
    if (!isList(a) || !isList(b) || a.length !== b.length) return false;
    return Array.prototype.every.call(a, (item, index) => sameValue(item, b[index]));
  }
  if (a && b && typeof a === 'object' && typeof b === 'object') {
    const inB = new Map(Object.entries(b));
    const entries = Object.entries(a);
    return entries.length === inB.size && entries.every(([key, value]) => sameValue(value, inB.get(key)));
  }
  return [a, b].every((value) => typeof value === 'number' || typeof value === 'bigint') && `${a}` === `${b}`;
}

function metadataChanges(modelA: Model, modelB: Model): HeaderDiff['metadata'] {
  return [...new Set([...modelA.metadata.keys(), ...modelB.metadata.keys()])]
    .map((key) => ({ key, a: modelA.metadata.get(key), b: modelB.metadata.get(key) }))
    .filter(({ a, b }) => !sameValue(a, b));
}

/** A name in a filter need be in only one of the models. */
function chosenIn(model: Model, other: Model, { filter }: TensorChoice) {
  const isNotOnlyInOther = (name: string) => model.tensors.has(name) || !other.tensors.has(name);
  return readerOf(model).choose(Array.isArray(filter) ? filter.filter(isNotOnlyInOther) : filter);
}

function matchTensors(modelA: Model, modelB: Model, options: TensorChoice) {
  for (const model of [modelA, modelB]) readerOf(model);
  const pairs: Pair[] = [];
  const headers: HeaderDiff = {
    onlyInA: [],
    onlyInB: chosenIn(modelB, modelA, options).flatMap(({ name }) => (modelA.tensors.has(name) ? [] : name)),
    mismatched: [],
    metadata: metadataChanges(modelA, modelB),
    skipped: [],
  };
  for (const tensor of chosenIn(modelA, modelB, options)) {
    const { name } = tensor;
    const other = modelB.tensors.get(name);
    const unreadable = other && (whyUnreadable(tensor) ?? whyUnreadable(other));
    if (!other) headers.onlyInA.push(name);
    else if (unreadable) headers.skipped.push(unreadable);
    else if (arrangement(tensor) === arrangement(other)) pairs.push({ ...wholeTensor(tensor), other });
    else headers.mismatched.push({ name, shapeA: tensor.shape, shapeB: other.shape });
  }
  const [fetchBytes, fetchBytesB] = sizesOfPairs(modelA, modelB, pairs);
  return { pairs, headers, fetchBytes, fetchBytesB };
}

/** What `diffModels` would read, and all that the headers alone show. */
export function planDiff(modelA: Model, modelB: Model, options: TensorChoice = {}): DiffPlan {
  const { pairs, headers, ...sizes } = matchTensors(modelA, modelB, options);
  return { ...sizes, tensorCount: pairs.length, ...headers };
}

const worstFirst = (a: TensorDiff, b: TensorDiff) =>
  b.nonFiniteChanges - a.nonFiniteChanges || (b.relativeError || 0) - (a.relativeError || 0) || 0;

/** Compares every tensor with its namesake, reading each file once and in fixed memory. */
export async function diffModels(
  modelA: Model,
  modelB: Model,
  options: ScanOptions<TensorDiff> = {},
): Promise<ModelDiff> {
  checkTransferOptions(options);
  const { signal, onProgress } = options;
  const onTensor = callback(options.onTensor, 'onTensor');
  signal?.throwIfAborted();
  const { pairs, headers, fetchBytes, fetchBytesB } = matchTensors(modelA, modelB, options);
  const progress = new JointProgress(fetchBytes + fetchBytesB, onProgress);
  const rows = new Map<string, TensorDiff>();
  const pass = (pairs: readonly Pair[]) =>
    comparePairs(modelA, modelB, pairs, {
      signal,
      progress,
      onPair({ tensor, other }, summary, comparison) {
        const { type: typeB, bits: bitsB } = tensorFacts(modelB, other);
        // `valid` is the first model's own count, as in a scan.
        const row = { ...tensorFacts(modelA, tensor), typeB, bitsB, ...comparison, ...summary };
        rows.set(tensor.name, row);
        onTensor?.(row);
      },
    });
  const skipped = await pastFaults(pairs, pass, (name) => rows.has(name));
  const tensors = pairs.flatMap(({ tensor }) => rows.get(tensor.name) ?? []).sort(worstFirst);
  return { tensors, ...headers, skipped: [...headers.skipped, ...skipped] };
}
