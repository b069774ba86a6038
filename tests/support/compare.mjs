// Compares decoded values with a reference. It runs in Node and in the browser.

/** Describes the first value that differs, or returns undefined. Any NaN matches any other. */
export function firstDifference(actual, expected, { signedZeros = true } = {}) {
  if (actual.length !== expected.length) return `${actual.length} values, not ${expected.length}`;
  for (let i = 0; i < actual.length; i++) {
    const same = Object.is(actual[i], expected[i]) || (!signedZeros && actual[i] === expected[i]);
    if (!same) return `value ${i} is ${actual[i]}, not ${expected[i]}`;
  }
  return undefined;
}

/** A seeded generator of whole numbers below `limit`. */
export function seeded(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}
