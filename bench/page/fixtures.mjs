import { dtypes, init, tensorByteSize } from '../../dist/index.js';
import { tiled } from '../timing.mjs';

await init();

export const LARGE = 16 * 2 ** 20;
export const SMALL = 4096;
export const ggmlTypes = () => dtypes().filter(({ ggmlId, decodable }) => ggmlId !== undefined && decodable);

/** `count` values of a type, repeating the realistic half of its fixture. */
export async function storedValues(dtype, count) {
  const fixture = new Uint8Array(
    await (await fetch(`/tests/fixtures/data/types/${dtype}.bin`)).arrayBuffer(),
  );
  // Not a whole buffer, so that even F32 is copied.
  return tiled(fixture.subarray(0, fixture.length / 2), tensorByteSize(dtype, count) + 8).subarray(0, -8);
}
