// What the tests of the analysis functions and of the command line share.
import assert from 'node:assert/strict';

export const assertNear = (actual, expected, tolerance) =>
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);

/** A vector, for `ggufFile` or `safetensorsFile`. */
export const floats = (name, ...values) => ({
  name,
  dtype: 'F32',
  shape: [values.length],
  data: Float32Array.from(values),
});
