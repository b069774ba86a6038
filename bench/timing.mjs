// Times contenders side by side. It runs in Node and in the browser.

/**
 * The median milliseconds of each contender, over rounds in which they take turns, after one round of warm-up.
 * A contender is a function, or `{ before, run }`. If it returns a function, that is its untimed clean-up.
 */
export async function race(contenders, rounds = 5) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      await contender.before?.();
      globalThis.gc?.();
      const start = performance.now();
      const cleanUp = await (contender.run ?? contender)();
      if (round) times[name].push(performance.now() - start);
      if (typeof cleanUp === 'function') await cleanUp();
    }
  }
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

export const repeated = (count, call) => () => {
  for (let i = 0; i < count; i++) call();
};

/** `length` bytes that repeat `pattern`. */
export function tiled(pattern, length) {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += pattern.length) bytes.set(pattern.subarray(0, length - at), at);
  return bytes;
}
