import type { ErrorCode } from './errors.js';
import type { CompanionRole, TensorLocation, WeightLayout } from './location.js';
import type { Companions, TypedArray } from './options.js';

/** Values in one buffer, whose usage is `STORAGE | COPY_SRC | COPY_DST`. */
export interface Whole {
  readonly buffer: GPUBuffer;
  /** Where they start in it: 0, but for `pack` and `target`. */
  readonly offset: number;
}

/** Values in one or more such buffers, each a run of rows. */
export interface Split {
  readonly parts: readonly {
    readonly buffer: GPUBuffer;
    readonly offset: number;
    readonly byteLength: number;
    readonly rowStart: number;
    readonly rowCount: number;
  }[];
}

/** What every tensor on the GPU says about itself. */
export interface WeightInfo<Content = Whole> {
  /** What the buffer holds, in lower case: `f32`, `f16`, `q4k`, `q6_k`, `w4a16`, `litert_int4` and so on. */
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly layout: WeightLayout;
  /** The tensor's name. */
  readonly label: string;
  /** The payload, without padding. */
  readonly byteLength: number;
  /** Describes the bytes that were delivered, as `loadTensorToCPU` would take them. */
  readonly location: TensorLocation;
  /** Each form in which the tensor was delivered, by dtype, this one included. */
  readonly materializations: Readonly<Record<string, Content & { readonly layout: WeightLayout }>>;
  /** The scales, zero points and the like of a weight delivered as stored. */
  readonly companions?: { readonly [Role in CompanionRole]?: WeightInfo<Content> & Content };
  /** How to read a weight delivered as stored, where its type does not say it all. */
  readonly metadata?: {
    storageEncoding?: string;
    scaleBuffer?: GPUBuffer;
    scaleDtype?: string;
    groupsPerRow?: number;
  };
}

/** A tensor in one buffer. */
export interface WeightBuffer extends WeightInfo<Whole>, Whole {}

/** A tensor loaded with `split`. */
export interface SplitWeightBuffer extends WeightInfo<Split>, Split {}

/** The form in which a config delivers tensors. */
export type WeightFor<Config> = 'split' extends keyof Config
  ? Config extends { split: true }
    ? SplitWeightBuffer
    : Config extends { split?: false }
      ? WeightBuffer
      : WeightBuffer | SplitWeightBuffer
  : WeightBuffer;

/** One tensor on the GPU. */
export interface GPULoadResult<Weight = WeightBuffer> {
  readonly data: Weight;
  /** The buffers that the caller must destroy. One that `pack` shares is listed with the first tensor in it. */
  readonly allocatedBuffers: GPUBuffer[];
}

/** A model's tensors on the GPU. */
export interface LoadedWeights<Weight = WeightBuffer> extends Disposable {
  readonly tensors: Map<string, Weight>;
  /** Destroys every buffer. */
  destroy(): void;
}

/** A tensor's stored bytes. */
export type RawBytes = Uint8Array & {
  /** The stored bytes that a model's quantized weight needs beside its own. */
  readonly companions?: Companions;
  /** Beside `companions`: describes these bytes, which may be a part, a fusion or the affine form. */
  readonly location?: TensorLocation;
};

/** The array that CPU options give, where `auto` gives `Auto`. */
export type ArrayFor<Options, Auto = TypedArray> = Options extends { out: infer Out }
  ? Out
  : 'output' extends keyof Options
    ? ArrayOfOutput<Options['output'], Auto>
    : Auto;

type ArrayOfOutput<Output, Auto> = Output extends 'raw'
  ? RawBytes
  : Output extends 'f32'
    ? Float32Array
    : Output extends 'f16'
      ? Uint16Array
      : Output extends 'q8_0' | 'q4_0' | 'affine'
        ? TypedArray & Pick<RawBytes, 'companions' | 'location'>
        : Auto;

/** One tensor's way to the GPU. */
export interface TensorPlan {
  readonly name: string;
  /** `upload` copies stored bytes; the other two decode there. */
  readonly route: 'upload' | 'decode-on-gpu' | 'decode-on-cpu';
  readonly reason: string;
  /** What the buffer will hold. */
  readonly dtype: string;
  /** What it takes of buffers that the library makes, companions included. */
  readonly gpuBytes: number;
}

/** What a load will need, worked out before any data moves. */
export interface LoadPlan {
  readonly fetchBytes: number;
  readonly gpuBytes: number;
  /** Limits under which every tensor fits one bindable buffer; pass them to `requestDevice`. */
  readonly requiredLimits: { readonly maxBufferSize: number; readonly maxStorageBufferBindingSize: number };
  readonly tensors: readonly TensorPlan[];
  /** The chosen tensors that would make the load fail. */
  readonly unloadable: readonly {
    readonly name: string;
    readonly code: ErrorCode;
    readonly message: string;
  }[];
}
