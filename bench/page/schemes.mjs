import { dtypeInfo, loadTensorToCPU, loadTensorToGPU, tensorByteSize } from '../../dist/index.js';
import { race, tiled } from '../timing.mjs';
import { device, finish, upload } from './device.mjs';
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
  {
    scales: await floats('F16', [32, SIDE]),
    zeroPoints: stored('I32', [32, (SIDE * dtypeInfo(dtype).blockBytes) / dtypeInfo(dtype).blockSize / 4]),
    ...extras,
  },
];
const inBlocksOf64 = (dtype) => async () => [dtype, [64], { scales: await floats('F32', [SIDE, 64]) }];
const shapeOf = (columns = SIDE) => [Math.floor(LARGE / columns), columns];
const blockCount = (columns = SIDE) => Math.ceil((shapeOf(columns)[0] * columns) / 64);
const nested = (columns) => async () => [
  'NF4',
  [64],
  {
    scales: stored('U8', [blockCount(columns)]),
    nestedTable: await floats('F32', [256, 1]),
    nestedScales: await floats('F32', [Math.ceil(blockCount(columns) / 256), 1]),
  },
  { nestedBlockSize: 256, nestedOffset: 0.25 },
  columns,
];

/** Each gives the codes' type, the block shape and the companions, then any more `storage` and another row length. */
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
  ...Object.fromEntries([2, 3, 8].map((bits) => [`GPTQ, ${bits} bits`, byInput(`GPTQ${bits}`, {})])),
  AWQ: byInput('AWQ', {}),
  'bitsandbytes NF4': inBlocksOf64('NF4'),
  'bitsandbytes FP4': inBlocksOf64('FP4'),
  'bitsandbytes NF4, nested': nested(),
  'bitsandbytes NF4, nested, rows of 3420': nested(3420),
  'bitsandbytes INT8': async () => [
    'I8',
    [SIDE],
    { scales: await floats('F32', [SIDE, 1]) },
    { packing: 'bitsandbytes' },
  ],
  'F8_E4M3 (ggml 43)': async () => ['F8_E4M3'],
};

export const names = () => Object.keys(SCHEMES);

async function weight(name) {
  const [dtype, blockShape, companions, storage, columns] = await SCHEMES[name]();
  const given = dtype === 'F8_E4M3' ? await storedValues(dtype, LARGE) : undefined;
  const { bytes, location } = stored(dtype, shapeOf(columns), given);
  return { bytes, location: { ...location, storage: { blockShape, ...storage } }, companions };
}

export async function timeScheme(name) {
  const { bytes, location, companions } = await weight(name);
  const count = location.shape[0] * location.shape[1];
  const decode = (out) => () => loadTensorToCPU(bytes, location, name, { companions, out });
  return race({
    fill: () => new Float32Array(count).fill(1),
    fresh: decode(),
    into: decode(new Float32Array(count)),
  });
}

/** To f32 in a new buffer. The limit fills one from values that are already decoded. */
export async function timeSchemeToGPU(name, decodeOn, rounds) {
  const { bytes, location, companions } = await weight(name);
  const values = new Float32Array(location.shape[0] * location.shape[1]).fill(1);
  const decode = async () => {
    const { data } = await loadTensorToGPU(bytes, location, name, {
      device,
      output: 'f32',
      decodeOn,
      companions,
    });
    return finish([data.buffer]);
  };
  return race({ fill: () => finish([upload(values)]), decode }, rounds);
}
