// The type table, the encoder and the converters.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  convertBF16ToF32CPU,
  convertF16ToF32CPU,
  dtypeInfo,
  dtypes,
  encodeTensor,
  init,
  tensorByteSize,
} from 'tensorferry';
import { firstDifference } from '../support/compare.mjs';
import { readFixture } from '../support/fixtures.mjs';
import { GGML_TYPES } from '../support/writers.mjs';

await init();
const everyPattern = new Uint16Array(65536).map((_, bits) => bits);

test("dtypeInfo has ggml's ids and sizes, by id or by name in any case", () => {
  for (const [name, [ggmlId, blockSize, blockBytes]] of Object.entries(GGML_TYPES)) {
    const expected = {
      name,
      ggmlId,
      blockSize,
      blockBytes,
      known: true,
      decodable: true,
      quantized: blockSize > 1,
    };
    for (const key of [ggmlId, name.toLowerCase()])
      assert.deepEqual(dtypeInfo(key), { ...dtypeInfo(name), ...expected });
  }
  assert.equal(dtypeInfo('q4_k_m').name, 'Q4_K');
  const ggml = dtypes().filter(({ ggmlId }) => ggmlId !== undefined);
  assert.deepEqual([ggml.length, ggml.filter(({ decodable }) => decodable).length], [44, 36]);
});

test('retired and unknown types are described, but have no size', () => {
  for (const [key, name, known] of [
    [4, 'Q4_2', true],
    [142, 'UNKNOWN_142', false],
    ['Q9', 'Q9', false],
  ]) {
    const info = dtypeInfo(key);
    assert.deepEqual(
      [info.name, info.known, info.decodable, info.blockSize],
      [name, known, false, undefined],
    );
    assert.throws(() => tensorByteSize(key, 32), { code: 'UNSUPPORTED_DTYPE' });
  }
});

test('tensorByteSize is exact up to 2^53, and never wraps', () => {
  assert.equal(tensorByteSize('Q6_K', 2 ** 40), 210 * 2 ** 32);
  assert.equal(tensorByteSize(2, 0), 0);
  assert.equal(tensorByteSize('I8', 2 ** 53 - 1), 2 ** 53 - 1);
  assert.throws(() => tensorByteSize('Q4_0', 33), { code: 'SIZE_MISMATCH' });
  for (const count of [2 ** 51, -1, 0.5, NaN, undefined, '4', 4n])
    assert.throws(() => tensorByteSize('F32', count), { code: 'INVALID_ARGUMENT' }, `${count}`);
});

test('the converters widen every pattern exactly', () => {
  assert.equal(
    firstDifference(convertF16ToF32CPU(everyPattern), readFixture('halves.f32', Float32Array)),
    undefined,
  );
  assert.deepEqual(
    new Uint32Array(convertBF16ToF32CPU(everyPattern).buffer),
    Uint32Array.from(everyPattern, (bits) => bits << 16),
  );
  assert.throws(() => convertF16ToF32CPU(new Uint8Array(3)), { code: 'SIZE_MISMATCH' });
});

test('encodeTensor rounds as NumPy and ml_dtypes do, at any length', () => {
  const input = readFixture('narrowing/input.f32', Float32Array);
  const values = Float32Array.from([...input, ...input]).subarray(3);
  for (const [dtype, widen] of Object.entries({ f16: convertF16ToF32CPU, bf16: convertBF16ToF32CPU })) {
    const expected = widen(readFixture(`narrowing/${dtype}.bin`));
    assert.equal(
      firstDifference(widen(encodeTensor(dtype, values)), [...expected, ...expected].slice(3)),
      undefined,
    );
  }
  assert.equal(firstDifference(new Float64Array(encodeTensor('F64', values).buffer), values), undefined);
  assert.equal(firstDifference(new Float32Array(encodeTensor('F32', values).buffer), values), undefined);
  assert.deepEqual(encodeTensor('F16', new Float32Array()), new Uint8Array());
});

test('encodeTensor refuses overflow, other types and other arrays', () => {
  assert.throws(() => encodeTensor('F16', Float32Array.of(65520)), { code: 'F16_OVERFLOW' });
  assert.throws(() => encodeTensor('BF16', Float32Array.of(3.4e38)), { code: 'F16_OVERFLOW' });
  assert.throws(() => encodeTensor('Q4_K', new Float32Array(32)), { code: 'UNSUPPORTED_DTYPE' });
  assert.throws(() => encodeTensor('F16', new Float64Array(1)), { code: 'INVALID_ARGUMENT' });
});
