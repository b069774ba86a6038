import { createXXHash3, type IHasher } from 'hash-wasm';

export const CHECKSUM_BYTES = 8;

let hasher: IHasher;

/** Must have ended before the first `checksum`. */
export async function prepareChecksums(): Promise<void> {
  hasher ??= await createXXHash3();
}

/** The XXH3-64 of `bytes` and then `label`, which says where they belong, so that misplaced bytes fail too. */
export function checksum(bytes: Uint8Array, label: string): bigint {
  const digest = hasher.init().update(bytes).update(label).digest('binary');
  return new DataView(digest.buffer, digest.byteOffset).getBigUint64(0);
}
