import './platform.js';
import type { CompanionRole, ModelTensor, TensorLocation, TensorRole } from './location.js';

/** Bytes at any alignment. */
export type BytesLike = ArrayBufferView | ArrayBufferLike;

/** `raw` is as stored, and `auto` follows the routing rules in `docs/loading.md`. It explains the last three too. */
export type Output = 'auto' | 'raw' | 'f32' | 'f16' | 'q8_0' | 'q4_0' | 'affine';

/** The stored bytes of a weight's scales, zero points and the like. */
export type Companions = {
  readonly [Role in CompanionRole]?: { readonly bytes: BytesLike; readonly location: TensorLocation };
};

/** What the caller's kernels can use. */
export interface KernelCapabilities {
  readonly hasF16?: boolean;
  readonly hasSubgroups?: boolean;
}

/** Switches for tracking down a wrong Q4_K value. */
export interface LoaderDebug {
  /** Needed by the parity check only. */
  readonly enabled?: boolean;
  readonly forceGpuDequant?: boolean;
  readonly preferCpuDequant?: boolean;
  /** Makes it an error for `preferCpuDequant` to take effect. */
  readonly failOnCpuDequantPath?: boolean;
  /** Reports the largest GPU-versus-CPU difference of attention q, k and v weights through `onWarning`. */
  readonly runQ4KDequantParity?: boolean;
  /** How many leading values the parity check compares: 1 to 4096, 256 by default. */
  readonly q4kDequantParitySamples?: number;
}

/** What decides a tensor's route to the GPU. */
export interface RoutingConfig {
  readonly device?: GPUDevice;
  /** `auto` by default. */
  readonly output?: Output;
  /** `false` lets `auto` narrow matrix weights to f16. */
  readonly keepF32Weights?: boolean;
  /** Lets `auto` keep Q4_K matrices quantized. */
  readonly useFusedQ4K?: boolean;
  /** `mixed` delivers a fusable Q4_K matrix both decoded and as stored. */
  readonly q4kMaterializationMode?: 'dense' | 'fused' | 'mixed';
  /** Roles whose Q4_K weights always stay quantized. */
  readonly q4kFusedRoles?: readonly TensorRole[];
  /** `col` says that Q4_K matrices were stored transposed. */
  readonly q4kLayout?: 'row' | 'col' | null;
  /** Lets `auto` widen F16 tensors that are not matrices. */
  readonly allowF32UpcastNonMatmul?: boolean;
  /** Taken from the device when absent. */
  readonly gpuCapabilities?: KernelCapabilities | null;
  readonly loaderDebug?: LoaderDebug | null;
  /** `auto` decodes on the GPU, except on a fallback adapter. */
  readonly decodeOn?: 'auto' | 'gpu' | 'cpu';
  /** Delivers a tensor above the device's buffer or binding limit as row-aligned `parts`. */
  readonly split?: boolean;
  /** Uses as few buffers as the device's limits allow, with each tensor and companion at a bindable `offset`. */
  readonly pack?: boolean;
}

/** A place in a `COPY_DST` buffer of the caller's, at a multiple of 4 bytes. Its other bytes are left alone. */
export interface Target {
  readonly buffer: GPUBuffer;
  readonly offset?: number;
}

/** What a target has to hold: a tensor or companion after `output`, or under `split` some of its rows. */
export interface TargetContent {
  readonly dtype: string;
  /** Of the whole tensor or companion. */
  readonly shape: readonly number[];
  readonly byteLength: number;
  readonly rowStart: number;
  readonly rowCount: number;
}

/** Is asked for every place before any data moves. Where it gives none, the library makes room. */
export type TargetFunction<Tensor = ModelTensor> = (
  tensor: Tensor,
  companionRole: CompanionRole | undefined,
  content: TargetContent,
) => Target | undefined;

/** Which part of a tensor to load. Only the bytes of that part are fetched. */
export interface Part {
  /** Rows `start` up to `end`, counting over every dimension but the last, or within each expert chosen. */
  readonly rows?: readonly [start: number, end: number];
  /** In place of `rows`: these rows, in this order. They may repeat. */
  readonly rowIndices?: ArrayLike<number>;
  /** One index of the first dimension of a tensor of rank 3 or more. */
  readonly expert?: number;
  /** In place of `expert`: these experts, in this order. They may repeat. */
  readonly experts?: ArrayLike<number>;
}

/** How far a load has come. */
export interface Progress {
  readonly loadedBytes: number;
  readonly totalBytes: number;
  /** The name of the tensor that last received bytes. */
  readonly tensor: string;
}

/** Options of every call that may wait. */
export interface TransferOptions {
  /** Aborts the call, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** How one tensor goes to the GPU. */
export interface GPUConfig extends RoutingConfig, Part, TransferOptions {
  readonly device: GPUDevice;
  /** Where the tensor goes. A function can place its companions too. */
  readonly target?: Target | TargetFunction<TensorLocation & { readonly name: string }>;
  readonly companions?: Companions;
  /** Receives notes on routes that the caller may not expect. The default is `console.warn`. */
  readonly onWarning?: (message: string) => void;
}

/** How one tensor goes to a CPU array. */
export interface CPUOptions extends Part {
  /** `auto` by default. */
  readonly output?: Output;
  /** An array of the result's type and length, to fill and return. */
  readonly out?: TypedArray;
  readonly companions?: Companions;
  /** `col` says that Q4_K matrices were stored transposed. */
  readonly q4kLayout?: 'row' | 'col' | null;
}

/** Which of a model's tensors a name means, and which part of it to load. */
export interface Selection extends Part {
  /** Looks the name up in `storedTensors`, so that a quantized weight's codes come without their companions. */
  readonly stored?: boolean;
}

/** Which tensors of a model to load, and how. */
export interface PlanConfig extends Omit<RoutingConfig, 'output'> {
  readonly output?: Output | ((tensor: ModelTensor) => Output);
  /** The tensors to load, as a test, or by name in the order wanted; all by default. */
  readonly filter?: ((tensor: ModelTensor) => boolean) | readonly string[];
  /** Each entry is one weight with the rows of those tensors, in that order, in place of them. */
  readonly fuse?: Readonly<Record<string, readonly string[]>>;
  /** The caller's own place for each tensor and companion. */
  readonly target?: TargetFunction;
}

/** How a model goes to the GPU. */
export interface ModelGPUConfig extends PlanConfig, TransferOptions, Pick<GPUConfig, 'onWarning'> {
  readonly device: GPUDevice;
}

/** How a model goes to CPU arrays. */
export interface ModelCPUOptions
  extends Pick<PlanConfig, 'output' | 'filter' | 'fuse' | 'q4kLayout'>,
    TransferOptions {}

/** Any array that a tensor can be read into. */
export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;
