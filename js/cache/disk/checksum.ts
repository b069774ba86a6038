import { createXXHash3, createXXHash64, type IHasher } from 'hash-wasm';

export const CHECKSUM_BYTES = 8;

/** By format. In WebAssembly without SIMD, XXH64 is three times as fast as the XXH3 of format 1. */
let hashers: { 1: IHasher; 2: IHasher };

/** Must have ended before the first `checksum`. */
export async function prepareChecksums(): Promise<void> {
  hashers ??= { 1: await createXXHash3(), 2: await createXXHash64() };
}

/** The hash of `bytes` and then `label`, which says where they belong, so that misplaced bytes fail too. */
export function checksum(format: 1 | 2, bytes: Uint8Array, label: string): bigint {
  const digest = hashers[format].init().update(bytes).update(label).digest('binary');
  return new DataView(digest.buffer, digest.byteOffset).getBigUint64(0);
}
