import type { TransferOptions } from '../options.js';

/**
 * A tensor seen as `depth` slices of `height` rows by `width` columns. A vector is folded into one nearly
 * square slice, whose last row may be partly empty.
 */
export interface TensorLayout {
  readonly width: number;
  readonly height: number;
  readonly depth: number;
}

/** Which slice of a tensor to look at. */
export interface SliceOptions extends TransferOptions {
  /** From 0, the default, to `depth - 1`. */
  readonly slice?: number;
}

/** A rectangle of a slice, in the slice's own cells. It is cropped at the right and bottom edges. */
export interface TileOptions extends SliceOptions {
  /** The first column; 0 by default. */
  readonly x?: number;
  /** The first row; 0 by default. */
  readonly y?: number;
  /** Columns covered, before `step` thins them; 512 samples' worth by default. */
  readonly width?: number;
  /** Rows covered, before `step` thins them; 512 samples' worth by default. */
  readonly height?: number;
  /** Samples every n-th column and row, starting at `x` and `y`. Only the sampled rows are fetched. */
  readonly step?: { readonly x?: number; readonly y?: number };
  /** Gives the values as doubles, which hold F64, and integers up to 2^53, in full. */
  readonly wide?: boolean;
}

/** The values of a rectangle. `values[row * width + column]` is cell `(x + column * step.x, y + row * step.y)`. */
export interface Tile<Values extends Float32Array | Float64Array = Float32Array> {
  readonly x: number;
  readonly y: number;
  readonly slice: number;
  /** Columns in `values`, after cropping and sampling. */
  readonly width: number;
  /** Rows in `values`, after cropping and sampling. */
  readonly height: number;
  readonly step: { readonly x: number; readonly y: number };
  /** Row by row; 0 where `mask` is 0. */
  readonly values: Values;
  /** 1 where the cell holds an element, finite or not; 0 for the leftover cells of a folded vector. */
  readonly mask: Uint8Array;
  /** The number of ones in `mask`. */
  readonly valid: number;
  /** The least finite element; NaN if there is none. */
  readonly min: number;
  /** The greatest finite element; NaN if there is none. */
  readonly max: number;
}

/** Which slice to measure, and at which percentiles. */
export interface StatsOptions extends SliceOptions {
  /** The percentiles for `pLower` and `pUpper`, each from 0 to 100; `[1, 99]` by default. */
  readonly percentiles?: readonly [lower: number, upper: number];
}

/** Statistics of the finite values. Where there is none, every measure but the counts is NaN. */
export interface ValueSummary {
  /** The number of finite values. */
  readonly valid: number;
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  /** The population standard deviation. */
  readonly std: number;
  /** Zeros of either sign. */
  readonly zeroCount: number;
  readonly nanCount: number;
  /** Infinities of either sign. */
  readonly infCount: number;
}

/** The statistics of a slice. */
export interface SliceStats extends ValueSummary {
  /** Exact where `exactPercentiles` says so, and otherwise within 0.05%. */
  readonly pLower: number;
  readonly pUpper: number;
}

/** Which slice to count, and in which bins. */
export interface HistogramOptions extends SliceOptions {
  /** The number of equal bins, from 1 to 65,536; 64 by default. */
  readonly bins?: number;
  /** The finite ends of the binned range; the 1st and 99th percentiles by default. Equal ends widen by 0.5. */
  readonly range?: readonly [min: number, max: number];
}

/** A histogram of a slice's finite values. */
export interface SliceHistogram {
  readonly slice: number;
  /** The count in each bin. A bin includes its lower end, and the last one its upper end too. */
  readonly bins: Float64Array;
  /** The sum of `bins`, which leaves out the clipped values. */
  readonly total: number;
  /** The greatest count in `bins`. */
  readonly maxBin: number;
  readonly rangeMin: number;
  readonly rangeMax: number;
  /** Finite values below `rangeMin`. */
  readonly clippedLow: number;
  /** Finite values above `rangeMax`. */
  readonly clippedHigh: number;
  /** Zeros, which are also binned or clipped like any value. */
  readonly zeroCount: number;
}

/** One cell of a slice. */
export interface ElementOptions extends SliceOptions {
  readonly x: number;
  readonly y: number;
}

/** An element and where it is stored. */
export interface TensorElement {
  readonly valid: true;
  /** The decoded value; the nearest number for a 64-bit integer beyond 2^53. */
  readonly value: number;
  /** The value in full, for a 64-bit integer type. */
  readonly integer?: bigint;
  /** The flat index in the tensor, last dimension fastest. */
  readonly elementIndex: number;
  /** The number of elements in the tensor. */
  readonly elementCount: number;
  /** The stored block that holds the element. A plain type has one element a block. */
  readonly blockIndex: number;
  readonly indexInBlock: number;
  /** The offset of that block from the start of the tensor's stored bytes. */
  readonly tensorByteOffset: number;
  /** The offset of that block from the start of its file. */
  readonly fileByteOffset: number;
  /** The index of that file in `model.files`. */
  readonly shardIndex: number;
}

/** A leftover cell of a folded vector, which has no value and is stored nowhere. */
export interface EmptyCell {
  readonly valid: false;
  /** Always NaN. */
  readonly value: number;
  readonly elementIndex: number;
  readonly elementCount: number;
  readonly integer?: undefined;
  readonly blockIndex?: undefined;
  readonly indexInBlock?: undefined;
  readonly tensorByteOffset?: undefined;
  readonly fileByteOffset?: undefined;
  readonly shardIndex?: undefined;
}

/** Progress counts the stored bytes of both tensors. */
export interface CompareOptions extends TransferOptions {
  /** Compares one slice; the whole tensor by default. */
  readonly slice?: number;
  /** The tensor's name in the second model, where it differs. */
  readonly nameB?: string;
}

/** The distance between two tensors, over the pairs in which both values are finite. */
export interface TensorComparison {
  /** The root of the mean squared difference; NaN if there is no pair. */
  readonly rmse: number;
  /** The greatest absolute difference; NaN if there is no pair. */
  readonly maxError: number;
  /** The flat index in the tensor of a pair that differs by that much; NaN if there is no pair. */
  readonly maxErrorIndex: number;
  /** The norm of the difference over the norm of the first tensor: 0 if they are equal, and 1 if the second is zeros. */
  readonly relativeError: number;
  /** The cosine similarity; NaN if either tensor is all zeros. */
  readonly cosine: number;
  /** The number of pairs compared. */
  readonly valid: number;
  /** The pairs left out because they hold a NaN or an infinity. */
  readonly nonFiniteCount: number;
  /** Those of them that differ: all but the pairs of two NaNs, or of one infinity twice. */
  readonly nonFiniteChanges: number;
}
