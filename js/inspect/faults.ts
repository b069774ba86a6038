// Lets a pass over many tensors go on past those that turn out to be unreadable.
import { type ErrorCode, TensorFerryError } from '../errors.js';
import type { SkippedTensor } from './model-types.js';

/** The errors that can be the fault of one tensor, where the connection and the other tensors are sound. */
const TENSOR_FAULTS: readonly ErrorCode[] = [
  'UNSUPPORTED_DTYPE',
  'MALFORMED',
  'SIZE_MISMATCH',
  'TRUNCATED',
  'LIMIT_EXCEEDED',
  'F16_OVERFLOW',
];

/**
 * Runs `pass` until `isDone` holds for every item but those that it fails on, which are returned. What is left
 * after a fault is tried in halves, so that many faults do not each cost a plan of the whole model.
 */
export async function pastFaults<Item extends { readonly tensor: { readonly name: string } }>(
  items: readonly Item[],
  pass: (items: readonly Item[]) => Promise<void>,
  isDone: (name: string) => boolean,
): Promise<SkippedTensor[]> {
  try {
    if (items.length) await pass(items);
    return [];
  } catch (error) {
    if (!(error instanceof TensorFerryError && TENSOR_FAULTS.includes(error.code))) throw error;
    const left = items.filter(({ tensor }) => !isDone(tensor.name));
    const faulty = left.find(({ tensor }) => tensor.name === error.tensor);
    if (!faulty) throw error;
    left.splice(left.indexOf(faulty), 1);
    return [
      { name: faulty.tensor.name, code: error.code, message: error.message },
      ...(await pastFaults(left.slice(0, left.length >> 1), pass, isDone)),
      ...(await pastFaults(left.slice(left.length >> 1), pass, isDone)),
    ];
  }
}
