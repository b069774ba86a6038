// GPTQ and bitsandbytes matrices of any size, packed bit by bit, with the values that they stand for. It runs in
// Node and in the browser.
import { seeded } from './compare.mjs';
import { companion, randomScales } from './matrices.mjs';

/** Packs `codeAt(line, i)` as one stream of bits for each line. `wordAt(line, word)` places its words. */
function packBits(bits, lines, length, codeAt, wordAt) {
  const words = new Int32Array(lines * Math.ceil((length * bits) / 32));
  for (let line = 0; line < lines; line++) {
    for (let i = 0; i < length; i++) {
      const [word, shift] = [(i * bits) >>> 5, (i * bits) & 31];
      words[wordAt(line, word)] |= codeAt(line, i) << shift;
      if (shift + bits > 32) words[wordAt(line, word + 1)] |= codeAt(line, i) >>> (32 - shift);
    }
  }
  return words;
}

/** Version 2, with a group index that is shuffled unless `inOrder`. `outputs` is a multiple of 32. */
export function gptqMatrix(bits, outputs, inputs, group, inOrder = false) {
  const random = seeded(inputs);
  const groups = Math.ceil(inputs / group);
  const codes = new Uint8Array(inputs * outputs).map(() => random(2 ** bits));
  const zeros = new Uint8Array(groups * outputs).map(() => random(2 ** bits));
  const scales = randomScales(zeros.length, random);
  const index = new Int32Array(inputs).map((_, i) => (inOrder ? i / group : random(groups)));
  const expected = new Float32Array(codes.length).map((_, i) => {
    const cell = index[Math.floor(i / outputs)] * outputs + (i % outputs);
    return (codes[i] - zeros[cell]) * scales[cell];
  });
  const rowWords = (outputs * bits) / 32;
  const zeroWords = packBits(
    bits,
    groups,
    outputs,
    (g, o) => zeros[g * outputs + o],
    (g, word) => g * rowWords + word,
  );
  return {
    bytes: packBits(
      bits,
      outputs,
      inputs,
      (o, i) => codes[i * outputs + o],
      (o, word) => word * outputs + o,
    ),
    location: {
      dtype: `GPTQ${bits}`,
      shape: [inputs, outputs],
      storage: { packing: 'gptq_v2', blockShape: [group, 1], groupsInOrder: inOrder },
    },
    companions: {
      scales: companion(scales, 'F32', [groups, outputs]),
      zeroPoints: companion(zeroWords, 'I32', [groups, rowWords]),
      groupIndex: companion(index, 'I32', [inputs]),
    },
    expected,
  };
}

const TWELFTHS = [0, 0.0625, 8, 12, 4, 6, 2, 3, -0, -0.0625, -8, -12, -4, -6, -2, -3];

/** FP4 with nested scales, in blocks of the flattened matrix. */
export function nestedMatrix(rows, columns, blockSize = 64) {
  const random = seeded(columns);
  const levels = Float32Array.from(TWELFTHS, (twelfths) => twelfths / 12);
  const bytes = new Uint8Array(Math.ceil((rows * columns) / 2)).map(() => random(256));
  const indices = new Uint8Array(Math.ceil((rows * columns) / blockSize)).map(() => random(256));
  const table = randomScales(256, random);
  const outer = randomScales(Math.ceil(indices.length / 256), random);
  const nestedOffset = Math.fround(0.3);
  const scales = Float32Array.from(
    indices,
    (index, i) => Math.fround(table[index] * outer[i >> 8]) + nestedOffset,
  );
  const expected = new Float32Array(rows * columns).map(
    (_, i) => levels[(bytes[i >> 1] >> (i % 2 ? 0 : 4)) & 15] * scales[Math.floor(i / blockSize)],
  );
  const storage = { blockShape: [blockSize], nestedBlockSize: 256, nestedOffset };
  const companions = {
    scales: companion(indices, 'U8', [indices.length]),
    nestedTable: companion(table, 'F32', [256]),
    nestedScales: companion(outer, 'F32', [outer.length]),
    codeTable: companion(levels, 'F32', [16]),
  };
  return { bytes, location: { dtype: 'FP4', shape: [rows, columns], storage }, companions, expected };
}
