// The affine form, read as the manual describes it, against the values of each weight's own library.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dtypeInfo, init, loadTensorToCPU, openModel } from 'tensorferry';
import { gptqMatrix } from '../support/coded-matrices.mjs';
import { modelFixture, modelNames, readFixture } from '../support/fixtures.mjs';
import { blockMatrix, gridMatrix, nibbleMatrix } from '../support/matrices.mjs';

await init();

const wordsOf = (bytes, ArrayType) => new ArrayType(bytes.slice().buffer);

/** Holds each value to `expected(row, column)`, within that many roundings of its larger term. */
function assertAffine(codes, expected, label, roundings = 1) {
  const { dtype, shape, storage } = codes.location;
  const bits = { AFFINE4: 4, AFFINE8: 8 }[dtype];
  assert.ok(bits, `${label} is ${dtype}`);
  const columns = shape.at(-1);
  const rows = shape.reduce((a, b) => a * b) / columns;
  const groupSize = storage.blockShape.at(-1);
  const [rowWords, groups] = [(columns * bits) / 32, columns / groupSize].map(Math.ceil);
  const words = wordsOf(codes, Uint32Array);
  const scales = wordsOf(codes.companions.scales.bytes, Float32Array);
  const biases = wordsOf(codes.companions.biases.bytes, Float32Array);
  assert.deepEqual(
    [words.length, scales.length, biases.length],
    [rows * rowWords, rows * groups, rows * groups],
  );

  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < (rowWords * 32) / bits; column++) {
      const code =
        (words[row * rowWords + ((column * bits) >> 5)] >>> ((column * bits) & 31)) & (2 ** bits - 1);
      if (column >= columns) {
        assert.equal(code, 0, `${label}: padding of row ${row}`);
        continue;
      }
      const cell = row * groups + Math.floor(column / groupSize);
      const [product, bias] = [code * scales[cell], biases[cell]];
      const wanted = expected(row, column);
      const allowed = roundings * 2 ** -23 * Math.max(Math.abs(product), Math.abs(bias), Math.abs(wanted));
      if (!(Math.abs(product + bias - wanted) <= allowed))
        assert.fail(`${label}: [${row}, ${column}] is ${product + bias}, not ${wanted}`);
    }
  }
}

const byRows = (values, columns) => (row, column) => values[row * columns + column];
const byColumns = (values, rows) => (row, column) => values[column * rows + row];
const affine = ({ bytes, location, companions }, options) =>
  loadTensorToCPU(bytes, location, 'weight', { output: 'affine', companions, ...options });

function typeMatrix(dtype, shape, padded) {
  const stored = readFixture(`types/${dtype}.bin`);
  const values = readFixture(`types/${dtype}.f32`, Float32Array);
  return blockMatrix({ dtype, stored, values, blockSize: dtypeInfo(dtype).blockSize }, shape, padded);
}

const GGML_TYPES = {
  AFFINE4: ['Q1_0', 'Q2_0', 'TQ1_0', 'TQ2_0', 'Q4_0', 'Q4_1', 'Q2_K', 'Q3_K', 'Q4_K'],
  AFFINE8: ['Q5_0', 'Q5_1', 'Q8_0', 'Q8_1', 'Q5_K', 'Q6_K', 'Q8_K'],
};

test("ggml's integer types keep their values, in the narrowest codes that hold them", () => {
  for (const [form, dtypes] of Object.entries(GGML_TYPES)) {
    for (const dtype of dtypes) {
      const matrix = typeMatrix(dtype, [9, 768]);
      const codes = affine(matrix);
      assert.equal(codes.location.dtype, form, dtype);
      assertAffine(codes, byRows(matrix.expected, 768), dtype);
    }
  }
});

test('K blocks that are padded at the ends of rows, or cross them, become rows', () => {
  for (const [shape, padded] of [
    [[5, 300], true],
    [[8, 96], false],
  ]) {
    for (const dtype of ['Q4_K', 'Q6_K']) {
      const matrix = typeMatrix(dtype, shape, padded);
      assertAffine(affine(matrix), byRows(matrix.expected, shape[1]), `${dtype} ${shape}`);
    }
  }
});

test('weights of several steps, with partial words and groups, are whole', () => {
  const q4 = typeMatrix('Q4_0', [1100, 1024]);
  assertAffine(affine(q4), byRows(q4.expected, 1024), 'Q4_0');
  const packed = nibbleMatrix('W4A16', 1030, 1027, { group: 96 });
  assertAffine(affine(packed), byRows(packed.expected, 1027), 'W4A16');
  const blocks = gridMatrix([70, 45], [16, 8]);
  assertAffine(affine(blocks), byRows(blocks.expected, 45), 'blocks');
  for (const group of [24, 128, 1100]) {
    const gptq = nibbleMatrix('GPTQ', 2056, 1100, { group });
    const codes = affine(gptq);
    assert.deepEqual(codes.location.shape, [2056, 1100]);
    assertAffine(codes, byColumns(gptq.expected, 2056), `GPTQ in groups of ${group}`);
  }
});

test('GPTQ of 2, 3 and 8 bits is transposed too', () => {
  for (const bits of [2, 3, 8]) {
    const matrix = gptqMatrix(bits, 96, 160, 64, true);
    assertAffine(affine(matrix), byColumns(matrix.expected, 96), `${bits} bits`);
  }
});

test('chosen rows are those rows of the form', () => {
  const rowIndices = [6, 0, 6, 3];
  const matrix = typeMatrix('Q5_K', [7, 256]);
  assertAffine(
    affine(matrix, { rowIndices }),
    (row, column) => matrix.expected[rowIndices[row] * 256 + column],
    'Q5_K',
  );
});

test('a group index that is said to be in order, and is not, is an error', () => {
  for (const dtype of ['GPTQ', 'W4A16']) {
    const matrix = nibbleMatrix(dtype, 16, 128, { groupIndex: true });
    assert.deepEqual(affine(matrix), new Uint8Array(matrix.bytes.buffer), 'it stays as stored');
    matrix.location.storage.groupsInOrder = true;
    assert.throws(() => affine(matrix), { code: 'MALFORMED', tensor: 'weight' });
  }
});

test("each checkpoint's integer weights keep their library's values, and the rest stay as they are", async () => {
  const transcoded = new Set();
  for (const fixture of modelNames) {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    const planned = model.plan({ output: 'affine', filter: Object.keys(tensors) }).tensors;
    for (const { name, dtype, reason } of planned) {
      const { shape, values } = tensors[name];
      const stored = model.tensors.get(name);
      const data = await model.loadTensorToCPU(name, { output: 'affine' });
      if (dtype.startsWith('affine')) {
        const expected =
          stored.layout === 'column' ? byColumns(values, shape[1]) : byRows(values, shape.at(-1));
        // A second scale, such as bitsandbytes' 1/127, is one more rounding for us and for the library.
        assertAffine(
          data,
          expected,
          `${fixture} ${name}`,
          stored.storage?.packing === 'bitsandbytes' ? 2 : 1,
        );
        transcoded.add(fixture);
      } else if (shape.length > 1) {
        assert.match(reason, /as stored/, `${fixture} ${name}`);
        assert.equal(data.byteLength, stored.size, `${fixture} ${name}`);
      }
    }
    model.close();
  }
  const vendors = [
    'gguf-mixed',
    'mlx-affine',
    'ollama',
    'ct-w4a16',
    'ct-w8',
    'gptq-symmetric',
    'auto-round-gptq',
    'awq',
    'bnb-int8',
  ];
  assert.deepEqual(
    vendors.filter((fixture) => !transcoded.has(fixture)),
    [],
  );
});
