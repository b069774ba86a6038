import { wasm } from './wasm.js';

/** The library's WebAssembly memory. */
export interface MemoryStats {
  /** Its size, which never shrinks. */
  readonly heapBytes: number;
  /** The part that is allocated now. */
  readonly heapUsedBytes: number;
}

/** Reports the library's WebAssembly memory, for watching a budget or looking for a leak. */
export function memoryStats(): MemoryStats {
  const heapUsedBytes = wasm().heapUsedBytes();
  return { heapBytes: wasm().heapBytes(), heapUsedBytes };
}
