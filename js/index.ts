export { type CacheEntry, deleteCache, listCache } from './cache/index.js';
export type { MetadataValue, NumericArray } from './catalog/catalog.js';
export { convertBF16ToF32CPU, convertF16ToF32CPU, loadTensorToCPU } from './cpu.js';
export * from './dtypes.js';
export {
  type ErrorCode,
  type ErrorContext,
  type ModelChoice,
  type RefusalReason,
  TensorFerryError,
} from './errors.js';
export * from './gpu/predicates.js';
export * from './gpu/tensor.js';
export type { HubOptions } from './hub/index.js';
export type * from './location.js';
export * from './memory.js';
export type { Model } from './model/model.js';
export * from './model/open.js';
export type { CacheStatus, CacheStatusOptions, PrefetchOptions } from './model/prefetch.js';
export type * from './options.js';
export type * from './results.js';
export type { RetryNotice } from './source/options.js';
export type { ModelSource, SourceOptions } from './source/origin.js';
export type { VerifyOptions } from './transfer/verification.js';
export { type InitOptions, init } from './wasm.js';
export {
  type WgslDecoderOptions,
  type WgslWeight,
  type WgslWeightOptions,
  wgslDecoder,
  wgslWeight,
} from './wgsl.js';
