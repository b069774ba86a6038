// The rules of row-padded Q4_K, W4A16 and LiteRT, on bytes in hand.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { init, loadTensorToCPU } from 'tensorferry';
import { firstDifference } from '../support/compare.mjs';
import { readFixture } from '../support/fixtures.mjs';
import { blockMatrix, nibbleMatrix } from '../support/matrices.mjs';

await init();
const decode = (bytes, location, options) => [...loadTensorToCPU(bytes, location, 'w', options)];
const companion = (bytes, dtype, shape = [bytes.length]) => ({ bytes, location: { dtype, shape } });
const q4k = {
  dtype: 'Q4_K',
  blockSize: 256,
  stored: readFixture('types/Q4_K.bin'),
  values: readFixture('types/Q4_K.f32', Float32Array),
};

test('Q4_K rows of 1152 values take 720 bytes each, or are packed end to end', () => {
  for (const [padded, size] of [
    [true, 3 * 720],
    [false, 14 * 144],
  ]) {
    const { bytes, location, expected } = blockMatrix(q4k, [3, 1152], padded);
    assert.equal(bytes.length, size);
    assert.equal(firstDifference(decode(bytes, location), expected), undefined);
    assert.throws(() => decode(bytes.subarray(0, 13 * 144), { dtype: 'Q4_K', shape: [3, 1152] }), {
      code: 'SIZE_MISMATCH',
    });
  }
});

test('Q4_K stored by columns loses its padding, and is not transposed', () => {
  const { bytes, expected } = blockMatrix(q4k, [5, 300], true);
  const location = { dtype: 'Q4_K', shape: [300, 5], role: 'matmul' };
  assert.equal(firstDifference(decode(bytes, { ...location, layout: 'column' }), expected), undefined);
  assert.equal(firstDifference(decode(bytes, location, { q4kLayout: 'col' }), expected), undefined);
});

const word = Uint8Array.of(0xf0, 0, 0, 0);
const w4a16 = { dtype: 'W4A16', shape: [1, 2], storage: { blockShape: [32] } };
const scales = companion(Uint16Array.of(0x3800), 'F16');

test('W4A16: byte 0xF0 at scale 0.5 is -4, 3.5, whatever the padding and the types', () => {
  const halves = [scales, companion(Uint16Array.of(0x3f00), 'BF16'), companion(Float32Array.of(0.5), 'F32')];
  const shapes = [
    companion(BigInt64Array.of(1n, 2n), 'I64'),
    companion(Int32Array.of(1, 2), 'I32'),
    companion(Uint32Array.of(1, 2), 'U32'),
  ];
  for (const bytes of [word, new Uint8Array(16).fill(0xf0)]) {
    halves.forEach((scales, i) => {
      assert.deepEqual(decode(bytes, w4a16, { companions: { scales, shape: shapes[i] } }), [-4, 3.5]);
    });
  }
});

test('W4A16: any group size, zero points and a group index, never rounded through f16', () => {
  for (const options of [{ group: 128 }, { group: 300 }, { group: 20, groupIndex: true }]) {
    const { bytes, location, companions, expected } = nibbleMatrix('W4A16', 11, 300, options);
    assert.equal(firstDifference(decode(bytes, location, { companions }), expected), undefined);
  }
});

test('W4A16: a group index that holds -1 is ignored, and one out of range is refused', () => {
  const { bytes, location, companions, expected } = nibbleMatrix('W4A16', 3, 64);
  const withLast = (entry) => ({
    companions: { ...companions, groupIndex: companion(new Int32Array(64).fill(entry, -1), 'I32') },
  });
  assert.equal(firstDifference(decode(bytes, location, withLast(-1)), expected), undefined);
  for (const entry of [2, -2])
    assert.throws(() => decode(bytes, location, withLast(entry)), { code: 'MALFORMED' });
});

test('W4A16: companions that are missing or do not fit are named', () => {
  const declared = {
    ...w4a16,
    storage: { blockShape: [32], companions: [{ role: 'scales', tensorId: 's' }] },
  };
  const cases = [
    ['INVALID_ARGUMENT', /"scales"/, {}],
    [
      'INVALID_ARGUMENT',
      /"s", not "t"/,
      { scales: { ...scales, location: { ...scales.location, name: 't' } } },
    ],
    ['SIZE_MISMATCH', /`scales` have 2/, { scales: companion(new Float32Array(2), 'F32') }],
    ['SIZE_MISMATCH', /in its `scales`/, { scales: companion(new Float32Array(1), 'F16') }],
    ['UNSUPPORTED_DTYPE', /`scales` are I32/, { scales: companion(new Int32Array(1), 'I32') }],
    ['SIZE_MISMATCH', /`shape`/, { scales, shape: companion(Int32Array.of(2, 1), 'I32') }],
    ['SIZE_MISMATCH', /`shape`/, { scales, shape: companion(Int32Array.of(1, 2, 1), 'I32') }],
    ['SIZE_MISMATCH', /`zeroPoints`/, { scales, zeroPoints: companion(new Int32Array(2), 'I32') }],
  ];
  for (const [code, message, companions] of cases)
    assert.throws(() => decode(word, declared, { companions }), { code, message });
  assert.throws(() => decode(new Uint8Array(8), w4a16, { companions: { scales } }), {
    code: 'SIZE_MISMATCH',
  });
});

const perTensor = {
  kind: 'affine_dequant',
  scheme: 'per_tensor_affine',
  sourceDtype: 'INT4',
  targetDtype: 'F16',
  storageEncoding: 'signed',
  scale: 1,
  zeroPoint: 0,
};
const perRow = { kind: 'litert_rowwise_dequant', scheme: 'per_row_affine', scaleSemantics: 'step' };
const liteRt = (bytes, shape, transform, options) =>
  decode(
    Uint8Array.from(bytes),
    { dtype: 'F16', shape, sourceTransform: { ...perTensor, ...transform } },
    options,
  );

test('LiteRT: each width and encoding, with earlier values in lower bits', () => {
  const storageEncoding = 'offset_binary';
  assert.deepEqual(liteRt([0x98], [2], { scale: 1 / 16 }), [-0.5, -0.4375]);
  assert.deepEqual(liteRt([0x98], [2], { scale: 1 / 16, storageEncoding }), [0, 0.0625]);
  assert.deepEqual(liteRt([0b11100100], [4], { sourceDtype: 'INT2' }), [0, 1, -2, -1]);
  assert.deepEqual(liteRt([0b11100100], [4], { sourceDtype: 'INT2', storageEncoding }), [-2, -1, 0, 1]);
  assert.deepEqual(liteRt([0xff], [1], { sourceDtype: 'INT8', zeroPoint: -3 }), [2]);
  assert.deepEqual(liteRt([0xff], [1], { sourceDtype: 'INT8', storageEncoding }), [127]);
  assert.deepEqual(liteRt([0xff], [1], { sourceDtype: 'UINT8', zeroPoint: 5 }), [250]);
});

test('LiteRT: per-tensor rows share bytes, and per-row ones start a byte', () => {
  assert.deepEqual(liteRt([0x21, 0x43, 0x65], [2, 3]), [1, 2, 3, 4, 5, 6]);
  const options = { companions: { scales: companion(Float32Array.of(2, 8), 'F32') } };
  const rows = [0x21, 0xf3, 0x54, 0xf6];
  assert.deepEqual(liteRt(rows, [2, 3], perRow, options), [2, 4, 6, 32, 40, 48]);
  assert.deepEqual(
    liteRt(rows, [2, 3], { ...perRow, scaleSemantics: 'qmax_abs', scaleDivisor: 4 }, options),
    [0.5, 1, 1.5, 8, 10, 12],
  );
});

test('LiteRT: values are rounded to the nearest f16, ties to even', () => {
  assert.deepEqual(liteRt([1, 3], [2], { sourceDtype: 'UINT8', zeroPoint: -2048 }), [2048, 2052]);
  assert.throws(() => liteRt([7], [1], { scale: 10_000 }), { code: 'F16_OVERFLOW' });
});

test('LiteRT: other transforms are refused by name, and bad scales with the rule', () => {
  const unsupported = [
    { kind: 'litert_axis_dequant' },
    { kind: 'litert_axis_blocked_dequant' },
    { sumSource: {} },
    { rowSumSource: {} },
    { sourceDtype: 'INT16' },
    { targetDtype: 'F32' },
    { storageEncoding: 'gray' },
  ];
  for (const transform of unsupported)
    assert.throws(() => liteRt([0], [2], transform), {
      code: 'UNSUPPORTED_DTYPE',
      message: RegExp(Object.keys(transform)[0]),
    });
  for (const transform of [{ scale: 0 }, { scale: -1 }, { scale: Infinity }, { zeroPoint: 0.5 }, perRow])
    assert.throws(() => liteRt([0], [2], transform), { code: 'INVALID_ARGUMENT' });
  const companions = { scales: companion(Float32Array.of(0), 'F32') };
  assert.throws(() => liteRt([0], [1, 2], perRow, { companions }), { code: 'MALFORMED' });
  assert.throws(() => liteRt([0, 0], [2]), { code: 'SIZE_MISMATCH' });
});
