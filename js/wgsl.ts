// WGSL for the caller's own kernels.
import { parse, toRequest, wasm } from './wasm.js';

declare module './wasm.js' {
  interface Bindings {
    wgslDecoder(request: string): Answer;
  }
}

/** The names by which a decoder fits into a shader. */
export interface WgslDecoderOptions {
  /** The caller's `array<u32>` variable that holds the raw tensor. Default `weights`. */
  readonly buffer?: string;
  /** Starts every name that the text declares, so that two decoders can share a module. Default `tf`. */
  readonly prefix?: string;
}

/**
 * WGSL that reads `dtype` from a raw buffer, through `tf_decode8(base, group) -> mat2x4f` and
 * `tf_decode(base, index) -> f32`, where `base` is the tensor's byte offset. See `docs/wgsl.md`. Needs `init()`.
 */
export function wgslDecoder(dtype: string, options?: WgslDecoderOptions): string {
  const { buffer = 'weights', prefix = 'tf' } = options ?? {};
  return parse(wasm().wgslDecoder(toRequest({ dtype, buffer, prefix })));
}
