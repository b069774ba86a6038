// The seeded cases on which routing is compared with doppler-gpu's. It runs in Node and in the browser.
import { seeded } from '../support/compare.mjs';

const ROLES = 'matmul matmul lm_head embedding router expert norm conv vision other'.split(' ');

const liteRt = (scale, storageEncoding) => ({
  kind: 'affine_dequant',
  scheme: 'per_tensor_affine',
  sourceDtype: 'INT4',
  targetDtype: 'F16',
  storageEncoding,
  scale,
  zeroPoint: 0,
});
const w4a16 = (packing) => ({
  packing,
  blockShape: [32],
  companions: ['scales', 'shape'].map((role) => ({ role, tensorId: role })),
});

const Q4K = [
  { dtype: 'Q4_K', shape: [4, 256], size: 576 },
  { dtype: 'Q4_K_M', shape: [2, 2, 256], size: 576 },
  { dtype: 'Q4_K', shape: [4, 300], size: 1152 },
  { dtype: 'Q4_K', shape: [4, 300], size: 720 },
  { dtype: 'Q4_K', shape: [1024], size: 576 },
];
const OTHERS = [
  { dtype: 'F32', shape: [4, 8], size: 128 },
  { dtype: 'F16', shape: [4, 8], size: 64 },
  { dtype: 'F16', shape: [8], size: 16 },
  { dtype: 'BF16', shape: [4, 8], size: 64 },
  { dtype: 'Q6_K', shape: [2, 256], size: 420 },
  { dtype: 'Q4_0', shape: [2, 32], size: 36 },
  { dtype: 'Q8_0', shape: [2, 32], size: 68 },
  { dtype: 'I32', shape: [4], size: 16 },
  { dtype: 'W4A16', shape: [2, 64], size: 64, storage: w4a16('w4a16') },
  { dtype: 'W4A16', shape: [2, 64], size: 64, storage: w4a16('dense') },
  { dtype: 'F16', shape: [2, 8], size: 8, sourceTransform: liteRt(0.0625, 'signed') },
  { dtype: 'F16', shape: [2, 8], size: 8, sourceTransform: liteRt(0.0625, 'offset_binary') },
  { dtype: 'F16', shape: [2, 8], size: 8, sourceTransform: liteRt(0.5, 'signed') },
  { dtype: 'F16', shape: [1, 7], size: 4, sourceTransform: liteRt(0.0625, 'signed') },
];

const random = seeded(1);
const pick = (...choices) => choices[random(choices.length)];

export const cases = Array.from({ length: 1500 }, (_, i) => ({
  location: {
    ...pick(...(i % 2 ? Q4K : OTHERS)),
    role: pick(...ROLES),
    layout: pick(undefined, undefined, 'row', 'column'),
  },
  config: {
    gpuCapabilities: { hasF16: pick(true, true, false), hasSubgroups: pick(true, true, false) },
    keepF32Weights: pick(true, false, false, undefined),
    useFusedQ4K: pick(true, false),
    q4kMaterializationMode: pick(undefined, 'dense', 'fused', 'mixed'),
    q4kFusedRoles: pick(undefined, undefined, ['embedding', 'matmul']),
    q4kLayout: pick(null, 'row', 'row', 'col'),
    allowF32UpcastNonMatmul: pick(true, false, undefined),
  },
  bindingLimit: i % 2 ? pick(2 ** 27, 2 ** 27, 1200, 600) : 2 ** 27,
}));

/** The companions of a W4A16 case. */
export const companions = {
  scales: { tensorId: 'scales', bytes: new Uint8Array(8), location: { dtype: 'F16', shape: [2, 2] } },
  shape: {
    tensorId: 'shape',
    bytes: new Uint8Array(Int32Array.of(2, 64).buffer),
    location: { dtype: 'I32', shape: [2] },
  },
};

const PREDICATES = [
  'isPackedQ4K',
  'shouldUseFusedQ4K',
  'getQ4KOutputDtype',
  'getWeightLayout',
  'isW4A16FusedEligible',
  'isLiteRTAffineInt4FusedEligible',
];
export const FIELDS = ['forms', 'layout', ...PREDICATES];

/** One row of the table, in the order of `FIELDS`. */
export function tableRow(library, { location, config }, forms, layout) {
  const answers = PREDICATES.map((name) => library[name](location, config));
  return [forms, layout, ...answers.map((answer) => (typeof answer === 'boolean' ? `${+answer}` : answer))];
}
