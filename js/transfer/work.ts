import type { Span } from '../location.js';

export interface Work {
  readonly tensor: string;
  /** Each entry is one run of bytes, perhaps cut across files. The first is large, and the rest are small. */
  readonly wanted: readonly (readonly Span[])[];
  /** Filled with those runs, once all have arrived. They are valid only while the work is being run. */
  readonly bytes: Uint8Array[];
}
