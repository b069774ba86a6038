// The types of the functions that judge a whole model.
import type { ErrorCode } from '../errors.js';
import type { ModelTensor, TensorRole } from '../location.js';
import type { Model } from '../model/model.js';
import type { TransferOptions } from '../options.js';
import type { TensorComparison, ValueSummary } from './types.js';

type MetadataValue = ReturnType<Model['metadata']['get']>;

/** Which tensors to look at. */
export interface TensorChoice {
  /** Their names, or a test; all of them by default. */
  readonly filter?: readonly string[] | ((tensor: ModelTensor) => boolean) | undefined;
}

/** How a scan or a diff is run. Progress counts the bytes that its plan gives. */
export interface ScanOptions<Row = TensorScan> extends TensorChoice, TransferOptions {
  /** Is given each row as soon as it is known, so that what was done before an abort is not lost. */
  readonly onTensor?: ((row: Row) => void) | undefined;
}

/** What the headers say about a tensor. */
export interface TensorFacts {
  readonly name: string;
  /** As `storedType` gives it. */
  readonly type: string;
  readonly shape: readonly number[];
  readonly role: TensorRole;
  /** The first number that is a whole part of the name. */
  readonly layer: number | undefined;
  /** As `storedSize` gives it. */
  readonly size: number;
  /** Stored bits for each value, scales included; NaN for an empty tensor. */
  readonly bits: number;
}

/** One tensor of a scan. */
export interface TensorScan extends TensorFacts, ValueSummary {}

/** A tensor whose values cannot be read. */
export interface SkippedTensor {
  readonly name: string;
  readonly code: ErrorCode;
  readonly message: string;
}

/** What a scan will read, from the headers alone. */
export interface ScanPlan {
  readonly fetchBytes: number;
  readonly tensorCount: number;
  readonly skipped: readonly SkippedTensor[];
}

/** What a scan found. */
export interface ModelScan {
  /** In the order of `filter` if that is an array, and otherwise of `model.tensors`. */
  readonly tensors: TensorScan[];
  readonly skipped: SkippedTensor[];
}

/** One tensor of a diff: its scan in the first model, and its distance from the second. */
export interface TensorDiff extends TensorScan, Omit<TensorComparison, 'valid'> {
  readonly typeB: string;
  readonly bitsB: number;
}

/** How the headers of two models differ. None of the tensors listed here is read. */
export interface HeaderDiff {
  readonly onlyInA: string[];
  readonly onlyInB: string[];
  /** Namesakes of different shapes. The shapes are equal where only one of the two is stored by columns. */
  readonly mismatched: {
    readonly name: string;
    readonly shapeA: readonly number[];
    readonly shapeB: readonly number[];
  }[];
  /** The keys whose values differ. A value is undefined in the model that lacks the key. */
  readonly metadata: { readonly key: string; readonly a: MetadataValue; readonly b: MetadataValue }[];
  readonly skipped: SkippedTensor[];
}

/** What a diff will read, from the headers alone. */
export interface DiffPlan extends HeaderDiff {
  /** From the first model. */
  readonly fetchBytes: number;
  /** From the second. */
  readonly fetchBytesB: number;
  readonly tensorCount: number;
}

/** What a diff found. */
export interface ModelDiff extends HeaderDiff {
  /** Worst first: by `nonFiniteChanges`, and then by `relativeError`. */
  readonly tensors: TensorDiff[];
}
