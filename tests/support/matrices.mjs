// Stored matrices of any shape, with the values that they stand for. It runs in Node and in the browser.
import { seeded } from './compare.mjs';

/**
 * A fixture's realistic blocks, in seeded order.
 * @param {{ dtype: string, stored: Uint8Array, values: Float32Array, blockSize: number }} fixture
 * @param {boolean} [padded] Each row starts a new block.
 */
export function blockMatrix({ dtype, stored, values, blockSize }, shape, padded) {
  const random = seeded(shape[0]);
  const blockBytes = stored.length / (values.length / blockSize);
  const expected = new Float32Array(shape.reduce((a, b) => a * b, 1));
  const run = padded ? shape.at(-1) : expected.length;
  const bytes = new Uint8Array((expected.length / run) * Math.ceil(run / blockSize) * blockBytes);
  for (let done = 0, at = 0; at < bytes.length; at += blockBytes) {
    const block = random(2048 / blockSize);
    const count = Math.min(blockSize, run - (done % run));
    bytes.set(stored.subarray(block * blockBytes, (block + 1) * blockBytes), at);
    expected.set(values.subarray(block * blockSize, block * blockSize + count), done);
    done += count;
  }
  return { bytes, location: { dtype, shape, size: bytes.length }, expected };
}

export const companion = (bytes, dtype, shape) => ({ bytes, location: { dtype, shape } });
const randomWords = (count, random) => new Int32Array(count).map(() => random(2 ** 32));
export const randomScales = (count, random) => new Float32Array(count).map(() => (1 + random(999)) / 1024);
const nibble = (word, index) => (word >>> (4 * (index % 8))) & 15;

/** W4A16 with zero points, or GPTQ, which is the same layout transposed with 0x11111111 taken from each word of zeros. */
export function nibbleMatrix(dtype, outputs, inputs, { group = 32, groupIndex = false } = {}) {
  const random = seeded(inputs);
  const gptq = dtype === 'GPTQ';
  const turn = (a, b) => (gptq ? [b, a] : [a, b]);
  const place = (output, height, input, width) => (gptq ? input * height + output : output * width + input);
  const [groups, inputWords, outputWords] = [inputs / group, inputs / 8, outputs / 8].map(Math.ceil);
  const bytes = randomWords(outputs * inputWords, random);
  const zeros = randomWords(outputWords * groups, random);
  const scales = randomScales(outputs * groups, random);
  const index = new Int32Array(inputs).map((_, i) => (groupIndex ? random(groups) : i / group));
  const expected = new Float32Array(outputs * inputs);
  for (let o = 0; o < outputs; o++) {
    for (let i = 0; i < inputs; i++) {
      const code = nibble(bytes[place(o, outputs, i >> 3, inputWords)], i);
      const zero = nibble(zeros[place(o >> 3, outputWords, index[i], groups)], o);
      expected[place(o, outputs, i, inputs)] = (code - zero) * scales[place(o, outputs, index[i], groups)];
    }
  }
  const companions = {
    scales: companion(scales, 'F32', turn(outputs, groups)),
    zeroPoints: companion(
      gptq ? zeros.map((word) => word - 0x11111111) : zeros,
      'I32',
      turn(outputWords, groups),
    ),
    groupIndex: groupIndex ? companion(index, 'I32', [inputs]) : undefined,
  };
  const location = { dtype, shape: turn(outputs, inputs), storage: { blockShape: turn(1, group) } };
  return { bytes, location, companions, expected };
}

/** Bytes under a grid of scales and biases, whose edge blocks may be partial. */
export function gridMatrix([rows, columns], [height, width]) {
  const random = seeded(columns);
  const grid = [rows / height, columns / width].map(Math.ceil);
  const bytes = new Uint8Array(rows * columns).map(() => random(256));
  const scales = randomScales(grid[0] * grid[1], random);
  const biases = randomScales(scales.length, random);
  const expected = new Float32Array(bytes.length).map((_, i) => {
    const cell = Math.floor(i / columns / height) * grid[1] + Math.floor((i % columns) / width);
    return bytes[i] * scales[cell] + biases[cell];
  });
  const companions = { scales: companion(scales, 'F32', grid), biases: companion(biases, 'F32', grid) };
  const location = { dtype: 'AFFINE8', shape: [rows, columns], storage: { blockShape: [height, width] } };
  return { bytes, location, companions, expected };
}
