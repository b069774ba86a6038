// The options that choose a part of a tensor, as runs for C++, which checks them against the shape.
import type { SelectedRuns } from '../../wasm/prebuilt/tensorferry.js';
import { isAbsent, isWholeNumber, malformed } from '../checks.js';
import { invalidArgument } from '../errors.js';
import type { Part } from '../options.js';

export const PART_OPTIONS = ['rows', 'rowIndices', 'expert', 'experts'] as const satisfies (keyof Part)[];

const EVERYTHING: SelectedRuns = {
  experts: undefined,
  dropsExpertDimension: false,
  rows: undefined,
  elements: undefined,
};

function wholeNumbers(list: unknown): number[] | undefined {
  if (!Array.isArray(list) && !(ArrayBuffer.isView(list) && 'length' in list)) return undefined;
  const numbers = Array.from(list as ArrayLike<unknown>);
  return numbers.every(isWholeNumber) ? numbers : undefined;
}

function singleRuns(list: unknown, option: string, tensor?: string): Float64Array {
  const indices = wholeNumbers(list);
  if (!indices) throw malformed(option, 'an array of whole numbers', tensor);
  const runs = new Float64Array(2 * indices.length).fill(1);
  for (const [i, index] of indices.entries()) runs[2 * i] = index;
  return runs;
}

/** Undefined for the whole tensor. */
export function selectedRuns(
  { rows, rowIndices, expert, experts }: Part,
  tensor?: string,
): SelectedRuns | undefined {
  if (isAbsent(rows ?? rowIndices ?? expert ?? experts)) return undefined;
  if (!(isAbsent(rows) || isAbsent(rowIndices)) || !(isAbsent(expert) || isAbsent(experts)))
    throw invalidArgument('Give `rows` or `rowIndices`, and `expert` or `experts`, but not both.', {
      tensor,
    });
  const runs = { ...EVERYTHING };
  if (!isAbsent(rows)) {
    const [start = 0, end = -1, ...more] = wholeNumbers(rows) ?? [];
    if (start > end || more.length)
      throw malformed('rows', '[start, end]: two whole numbers, in order', tensor);
    runs.rows = Float64Array.of(start, end - start);
  }
  if (!isAbsent(expert)) {
    if (!isWholeNumber(expert)) throw malformed('expert', 'a whole number', tensor);
    runs.experts = Float64Array.of(expert, 1);
    runs.dropsExpertDimension = true;
  }
  if (!isAbsent(rowIndices)) runs.rows = singleRuns(rowIndices, 'rowIndices', tensor);
  if (!isAbsent(experts)) runs.experts = singleRuns(experts, 'experts', tensor);
  return runs;
}

/** Runs of flat element indices. */
export type ElementRanges = readonly (readonly [first: number, count: number])[];

export function selectedElements(ranges: ElementRanges): SelectedRuns {
  return { ...EVERYTHING, elements: Float64Array.from(ranges.flat()) };
}
