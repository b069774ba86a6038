// Quantizing to Q8_0 and Q4_0, against the bytes of ggml's reference quantizers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { encodeTensor, init, loadTensorToCPU } from '../../dist/node.js';
import { readFixture } from '../support/fixtures.mjs';

await init();
const values = readFixture('quantizing/input.f32', Float32Array);
const repeat = (array, times) => new array.constructor(Array(times).fill(Array.from(array)).flat());

for (const [dtype, largestCode] of [
  ['Q8_0', 127],
  ['Q4_0', 8],
]) {
  const expected = readFixture(`quantizing/${dtype}.bin`);

  test(`encodeTensor gives ggml's ${dtype} bytes`, () => {
    assert.deepEqual(encodeTensor(dtype, values), expected);
    assert.deepEqual(encodeTensor(dtype.toLowerCase(), repeat(values, 7)), repeat(expected, 7));
    assert.equal(encodeTensor(dtype, new Float32Array()).length, 0);
    assert.throws(() => encodeTensor(dtype, new Float32Array(33)), { code: 'SIZE_MISMATCH' });
  });

  test(`${dtype} refuses a value that it cannot store, wherever that is`, () => {
    for (const value of [NaN, Infinity, -Infinity, 65520 * largestCode, -65520 * largestCode]) {
      for (const index of [0, 37, 2049, values.length - 1]) {
        assert.throws(() => encodeTensor(dtype, values.with(index, value)), { code: 'F16_OVERFLOW' });
      }
    }
  });

  test(`${dtype} stores values too small to divide by as zeros`, () => {
    const tiny = Float32Array.from({ length: 32 }, (_, i) => (i - 7) * 1e-42);
    const decoded = loadTensorToCPU(encodeTensor(dtype, tiny), { dtype, shape: [32] });
    assert.deepEqual(decoded.map(Math.abs), new Float32Array(32));
  });
}
