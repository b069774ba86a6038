import type { ErrorCode } from './errors.js';

/** What a tensor is for. `matmul`, `embedding`, `lm_head`, `router` and `expert` are the matrix roles. */
export type TensorRole =
  | 'embedding'
  | 'lm_head'
  | 'norm'
  | 'matmul'
  | 'conv'
  | 'expert'
  | 'router'
  | 'vision'
  | 'audio'
  | 'projector'
  | 'other';

/** `column` means that the values are in the order of the transposed weight. */
export type WeightLayout = 'row' | 'column';

/** What a companion tensor holds for its weight. */
export type CompanionRole =
  | 'scales'
  | 'biases'
  | 'zeroPoints'
  | 'groupIndex'
  | 'globalScale'
  | 'shape'
  | 'nestedScales'
  | 'nestedTable'
  | 'codeTable';

/** A run of bytes in one file of a model. */
export interface Span {
  readonly shardIndex: number;
  readonly offset: number;
  readonly size: number;
}

/** How a weight's codes and companions fit together. `docs/checkpoints.md` gives each scheme's values. */
export interface TensorStorage {
  /**
   * The writer's convention. These change how values are worked out: `gptq_v2` (zero points are not offset
   * by one), `modelopt` and `mlx` (the global scale multiplies the scales), `compressed-tensors` (it divides
   * them) and `bitsandbytes` (the scales of I8 codes stand for the code 127).
   */
  readonly packing?: string;
  /** The values that share a scale: `[columns]`, or `[rows, columns]`, within the last two dimensions. */
  readonly blockShape?: readonly number[];
  /** The bytes of codes in a block. Informational. */
  readonly blockBytes?: number;
  /** The type of the scales, where they are stored as plain `U8`. */
  readonly scaleDtype?: string;
  /** True for a GPTQ weight whose zero points were all meant to be the middle code. */
  readonly symmetric?: boolean;
  /** True where the writer's settings say that the `groupIndex` leaves the inputs in order. */
  readonly groupsInOrder?: boolean;
  /** How many quantized scales share one of the `nestedScales`. */
  readonly nestedBlockSize?: number;
  /** Added to each nested scale once it is decoded. */
  readonly nestedOffset?: number;
  /** The stored tensors without which the codes have no value. */
  readonly companions?: readonly { readonly role: CompanionRole; readonly tensorId: string }[];
}

/** LiteRT integers that stand for an F16 tensor. Per-row kinds take their scales as the `scales` companion. */
export interface SourceTransform {
  readonly kind: 'affine_dequant' | 'litert_rowwise_dequant' | (string & {});
  readonly scheme?: 'per_tensor_affine' | 'per_row_affine' | (string & {});
  /** `INT2`, `INT4`, `INT8` or `UINT8`. */
  readonly sourceDtype: string;
  /** Always `F16`. */
  readonly targetDtype?: string;
  readonly storageEncoding?: 'signed' | 'offset_binary' | (string & {});
  readonly scale?: number;
  readonly zeroPoint?: number;
  readonly scaleSemantics?: 'step' | 'qmax_abs';
  readonly scaleDivisor?: number;
  readonly [other: string]: unknown;
}

/** What a tensor's stored bytes are. */
export interface TensorLocation<Dtype extends string = string> {
  /** The type's name, in any case. */
  readonly dtype: Dtype;
  /** Logical dimensions, outermost first; `[]` is a scalar. */
  readonly shape: readonly number[];
  /** Stored bytes, without companions. Checked when given. */
  readonly size?: number;
  /** Inferred from the tensor's name when absent. */
  readonly role?: TensorRole;
  readonly layout?: WeightLayout;
  /** The shape before the writer transposed the weight. Informational. */
  readonly originalShape?: readonly number[];
  /** A label for the model's component. Informational. */
  readonly group?: string;
  readonly storage?: TensorStorage;
  readonly sourceTransform?: SourceTransform;
  /** The usual name of a checkpoint's quantization scheme, such as `int4`, `nvfp4` or `gptq`. */
  readonly scheme?: string;
  /** True for a tensor of a big-endian GGUF file. */
  readonly bigEndian?: boolean;
  /** Why the tensor is listed but cannot be loaded. */
  readonly problem?: { readonly code: ErrorCode; readonly message: string };
  /** The index of the file that holds the first byte. */
  readonly shardIndex?: number;
  /** The offset of the first byte from the start of that file. */
  readonly offset?: number;
  /** The pieces, in order, of a tensor that is not one run of bytes. */
  readonly spans?: readonly Span[];
}

/** A tensor of an open model. Only one with a `problem` can lack a `size`. */
export interface ModelTensor extends TensorLocation {
  readonly name: string;
  readonly role: TensorRole;
  readonly shardIndex: number;
  readonly offset: number;
}
