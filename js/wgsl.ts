// WGSL for the caller's own kernels.
import { flag, isAbsent, isWholeNumber, malformed, record } from './checks.js';
import { devices, USAGE } from './gpu/config.js';
import type { AnyWeight } from './gpu/weights.js';
import { addInHand, withTensors } from './load/in-hand.js';
import type { SplitWeightBuffer, WeightBuffer } from './results.js';
import { check, wasm } from './wasm.js';

/** The names by which a decoder fits into a shader. */
export interface WgslDecoderOptions {
  /** The caller's `array<u32>` variable that holds the raw tensor. Default `weights`. */
  readonly buffer?: string;
  /** Starts every name that the text declares, so that two decoders can share a module. Default `tf`. */
  readonly prefix?: string;
}

/** How a weight's text fits into a shader. */
export interface WgslWeightOptions {
  /** The bind group of its bindings. Default 0. */
  readonly group?: number;
  /** The first of its bindings, which are numbered in order. Default 0. */
  readonly binding?: number;
  /** Starts every name that the text declares, so that two weights can share a module. Default `tf`. */
  readonly prefix?: string;
  /** Your function `(index: u32) -> vec4f`, which gives four elements of a vector. With it, the text has `tf_dot`. */
  readonly vector?: string;
  /** Lets the GPU widen halves by itself, which is faster, and may read those below 2^-14 as 0. Default false. */
  readonly flushHalves?: boolean;
}

/** WGSL that reads one weight, and what to bind for it. */
export interface WgslWeight {
  readonly code: string;
  readonly entries: GPUBindGroupEntry[];
  /** Output features, of all experts together: `tf_rows` in the text. */
  readonly rows: number;
  /** Input features: `tf_columns` in the text. */
  readonly columns: number;
}

/** The uniform usage bit, which nothing else of ours needs. */
const UNIFORM = 0x40;
/** The largest binding number of any WebGPU implementation. */
const LARGEST_INDEX = 65535;

/** By device, then by type. They are a few KiB in all, and are freed with their device. */
const codebooks = new WeakMap<GPUDevice, Map<string, GPUBuffer>>();

function checkName(option: string, name: unknown): string {
  if (typeof name === 'string') return name;
  throw malformed(option, 'a WGSL identifier');
}

function checkIndex(option: string, index: number): number {
  if (isWholeNumber(index) && index <= LARGEST_INDEX) return index;
  throw malformed(option, `a whole number from 0 to ${LARGEST_INDEX}`);
}

/**
 * WGSL that reads `dtype` from a raw buffer, through `tf_decode8(base, group) -> mat2x4f` and
 * `tf_decode(base, index) -> f32`, where `base` is the tensor's byte offset. It knows nothing of companions or of
 * rows; `wgslWeight` does. See `docs/wgsl.md`. Needs `init()`.
 */
export function wgslDecoder(dtype: string, options?: WgslDecoderOptions): string {
  const { buffer = 'weights', prefix = 'tf' } = options ?? {};
  const code = wasm().wgslDecoder(String(dtype), checkName('buffer', buffer), checkName('prefix', prefix));
  check(code);
  return code;
}

/** The ranges to bind for a tensor. One at an offset that cannot be bound starts `skew` bytes into its range. */
function piecesOf(tensor: AnyWeight, { limits }: GPUDevice) {
  return ('parts' in tensor ? tensor.parts : [tensor]).map(({ buffer, offset, byteLength }) => {
    const skew = offset % limits.minStorageBufferOffsetAlignment;
    const size = Math.ceil((skew + byteLength) / 4) * 4;
    return { byteLength, skew, resource: { buffer, offset: offset - skew, size } };
  });
}

function deviceOf(weight: AnyWeight): GPUDevice {
  const { buffer } = Object(weight?.location && ('parts' in weight ? weight.parts[0] : weight));
  const device = buffer && devices.get(weight.location);
  if (!device) throw malformed('weight', 'a tensor that a load has put on the GPU');
  if (buffer.usage & USAGE.STORAGE) return device;
  throw malformed('weight', 'in a buffer with STORAGE usage', weight.label);
}

function constantBuffer(device: GPUDevice, label: string, usage: number, bytes: Uint8Array): GPUBuffer {
  const buffer = device.createBuffer({ label, size: bytes.length, usage: usage | USAGE.COPY_DST });
  device.queue.writeBuffer(buffer, 0, bytes as Uint8Array<ArrayBuffer>);
  return buffer;
}

function codebookBuffer(device: GPUDevice, dtype: string, bytes: Uint8Array): GPUBuffer {
  const books = codebooks.get(device) ?? new Map<string, GPUBuffer>();
  const buffer = books.get(dtype) ?? constantBuffer(device, 'tensorferry codebook', USAGE.STORAGE, bytes);
  codebooks.set(device, books.set(dtype, buffer));
  return buffer;
}

/**
 * WGSL that gives a weight's true values, through `tf_weight8(row, group) -> mat2x4f`, whatever its type, scheme
 * and layout, and the entries for the bindings that it declares. See `docs/wgsl.md`.
 */
export function wgslWeight(
  weight: WeightBuffer | SplitWeightBuffer,
  options?: WgslWeightOptions,
): WgslWeight {
  const device = deviceOf(weight);
  const { group, binding, prefix, vector, flushHalves } = record(options, 'options');
  const settings = {
    byColumns: weight.layout === 'column',
    group: checkIndex('group', group ?? 0),
    binding: checkIndex('binding', binding ?? 0),
    prefix: checkName('prefix', prefix ?? 'tf'),
    hasVector: !isAbsent(vector),
    vector: checkName('vector', vector ?? ''),
    flushHalves: flag(flushHalves, 'flushHalves'),
  };
  const companions = (weight.companions ?? {}) as Record<string, AnyWeight>;
  const inputs = [weight, ...Object.values(companions)].map((tensor) => piecesOf(tensor, device));
  const shader = new (wasm().WeightShader)();
  try {
    for (const [input, pieces] of inputs.entries())
      for (const { byteLength, skew } of pieces) shader.addPiece(input, byteLength, skew);
    withTensors((tensors) => {
      addInHand(tensors, weight, weight.label, companions);
      check(tensors.requireCompanions() && shader.write(tensors, settings));
    });

    const resourceAt = (index: number): GPUBufferBinding => {
      const { isCodebook, isParameters, input, piece } = shader.binding(index);
      if (isCodebook) return { buffer: codebookBuffer(device, weight.dtype, shader.codebook()) };
      if (isParameters) return { buffer: constantBuffer(device, weight.label, UNIFORM, shader.parameters()) };
      return inputs[input]?.[piece]?.resource as GPUBufferBinding;
    };
    const entries = Array.from({ length: shader.bindingCount() }, (_, index) => ({
      binding: settings.binding + index,
      resource: resourceAt(index),
    }));
    return { code: shader.code(), entries, rows: shader.rows(), columns: shader.columns() };
  } finally {
    shader.delete();
  }
}
