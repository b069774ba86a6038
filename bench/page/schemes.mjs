import { loadTensorToCPU, tensorByteSize } from '../../dist/index.js';
import { race, tiled } from '../timing.mjs';
import { LARGE, storedValues } from './fixtures.mjs';

const SIDE = 4096;
const random = crypto.getRandomValues(new Uint8Array(65521));
const stored = (dtype, shape, bytes) => ({
  bytes:
    bytes ??
    tiled(
      random,
      tensorByteSize(
        dtype,
        shape.reduce((a, b) => a * b, 1),
      ),
    ),
  location: { dtype, shape },
});
const floats = async (dtype, shape) => stored(dtype, shape, await storedValues(dtype, shape[0] * shape[1]));
const exponents = (shape) =>
  stored('F8_E8M0', shape, tiled(Uint8Array.of(120, 121, 119), shape[0] * shape[1]));
const permutedGroups = () =>
  stored(
    'I32',
    [SIDE],
    Int32Array.from({ length: SIDE }, (_, i) => (i * 7) % 32),
  );

const affine = (bits) => async () => [
  `AFFINE${bits}`,
  [64],
  { scales: await floats('BF16', [SIDE, 64]), biases: await floats('BF16', [SIDE, 64]) },
];
const w4a16 = (extras) => async () => [
  'W4A16',
  [128],
  { scales: await floats('BF16', [SIDE, 32]), ...extras },
];
const byInput = (dtype, extras) => async () => [
  dtype,
  [128, 1],
  { scales: await floats('F16', [32, SIDE]), zeroPoints: stored('I32', [32, SIDE / 8]), ...extras },
];

/** Each gives the codes' type, the block shape and the companions. */
const SCHEMES = {
  ...Object.fromEntries([2, 3, 4, 5, 6, 8].map((bits) => [`MLX int${bits}`, affine(bits)])),
  MXFP4: async () => ['F4', [32], { scales: exponents([SIDE, 128]) }],
  MXFP8: async () => ['F8_E4M3', [32], { scales: exponents([SIDE, 128]) }],
  NVFP4: async () => [
    'F4',
    [16],
    { scales: await floats('F8_E4M3', [SIDE, 256]), globalScale: await floats('F32', [1, 1]) },
  ],
  'FP8, per tensor': async () => ['F8_E4M3', undefined, { scales: await floats('F32', [1, 1]) }],
  'FP8, 128 x 128 blocks': async () => ['F8_E4M3', [128, 128], { scales: await floats('F32', [32, 32]) }],
  W4A16: w4a16({}),
  'W4A16, zero points and `g_idx`': w4a16({
    zeroPoints: stored('I32', [SIDE / 8, 32]),
    groupIndex: permutedGroups(),
  }),
  'GPTQ, permuted `g_idx`': byInput('GPTQ', { groupIndex: permutedGroups() }),
  AWQ: byInput('AWQ', {}),
};

export const names = () => Object.keys(SCHEMES);

export async function timeScheme(name) {
  const [dtype, blockShape, companions] = await SCHEMES[name]();
  const { bytes, location } = stored(
    dtype,
    [SIDE, SIDE],
    dtype === 'F8_E4M3' ? await storedValues(dtype, LARGE) : undefined,
  );
  const decode = (out) => () =>
    loadTensorToCPU(bytes, { ...location, storage: { blockShape } }, name, { companions, out });
  return race({
    fill: () => new Float32Array(LARGE).fill(1),
    fresh: decode(),
    into: decode(new Float32Array(LARGE)),
  });
}
