import { parse, wasm } from './wasm.js';

declare module './wasm.js' {
  interface Bindings {
    memoryStats(request: string): Answer;
  }
}

/** The library's WebAssembly memory. */
export interface MemoryStats {
  /** Its size, which never shrinks. */
  readonly heapBytes: number;
  /** The part that is allocated now. */
  readonly heapUsedBytes: number;
}

/** Reports the library's WebAssembly memory, for watching a budget or looking for a leak. */
export function memoryStats(): MemoryStats {
  parse(wasm().memoryStats('{}')); // Frees the previous answer, which may be large.
  return parse(wasm().memoryStats('{}'));
}
