export * from './errors.js';
export { init } from './wasm.js';
export { type WgslDecoderOptions, wgslDecoder } from './wgsl.js';
