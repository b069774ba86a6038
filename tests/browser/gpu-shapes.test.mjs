// Odd shapes, and tensors whose steps end inside a row, a word or a group.
import { gpuTests } from '../support/gpu-page.mjs';

const gpuTest = gpuTests();

async function checkMatrix(t, [kind, ...args]) {
  const { device } = t;
  const { bytes, location, companions, expected } =
    kind === 'blocks' ? await t.fetchMatrix(t.dtypeInfo(args[0]), args[1], args[2]) : t[kind](...args);
  const halves = new Uint16Array(new Float16Array(expected).buffer);
  for (const [output, decodeOn] of [
    ['f32', 'gpu'],
    ['f16', 'gpu'],
    ['f16', 'cpu'],
  ]) {
    const result = await t.loadTensorToGPU(bytes, location, 'w', { device, output, decodeOn, companions });
    t.assertEqual(result.data.shape, location.shape);
    t.assertSame(
      await t.consume(device, result),
      output === 'f32' ? expected : halves,
      `${output} on the ${decodeOn}`,
    );
  }
}

const cases = {
  'one padded value': ['blocks', 'Q4_K', [1, 1], true],
  'padded Q4_K with odd rows': ['blocks', 'Q4_K', [3, 301], true],
  'packed Q4_K with odd rows': ['blocks', 'Q4_K', [7, 301], false],
  'padded Q6_K of rank 3': ['blocks', 'Q6_K', [2, 3, 264], true],
  'Q4_0 blocks that cross rows': ['blocks', 'Q4_0', [32, 3], false],
  'a BF16 scalar': ['blocks', 'BF16', [], false],
  'one W4A16 value': ['nibbleMatrix', 'W4A16', 1, 1],
  'W4A16 with a partial word and group': ['nibbleMatrix', 'W4A16', 11, 45],
  'W4A16 with groups of 12': ['nibbleMatrix', 'W4A16', 5, 48, { group: 12 }],
  'GPTQ with a partial word': ['nibbleMatrix', 'GPTQ', 13, 45, { groupIndex: true }],
  'a scale for each value': ['gridMatrix', [3, 16], [1, 1]],
  'several steps of padded Q4_K': ['blocks', 'Q4_K', [2900, 1160], true],
  'several steps of padded Q4_K with odd rows': ['blocks', 'Q4_K', [12_001, 131], true],
  'several steps of packed Q4_K': ['blocks', 'Q4_K', [3300, 1160], false],
  'several steps of W4A16 with a group index': [
    'nibbleMatrix',
    'W4A16',
    66_000,
    24,
    { group: 8, groupIndex: true },
  ],
  'several steps of GPTQ with a group index': [
    'nibbleMatrix',
    'GPTQ',
    1048,
    1000,
    { group: 3, groupIndex: true },
  ],
  'several steps of GPTQ with odd rows': ['nibbleMatrix', 'GPTQ', 1001, 600, { group: 2 }],
  'several steps of 3-bit GPTQ': ['gptqMatrix', 3, 1056, 1024, 3],
  '2-bit GPTQ': ['gptqMatrix', 2, 32, 48, 16],
  '8-bit GPTQ': ['gptqMatrix', 8, 32, 20, 6],
  'several steps of nested scales whose blocks cross odd rows': ['nestedMatrix', 300, 1001],
  'nested scales whose blocks cross even rows': ['nestedMatrix', 40, 1040],
  'several steps under partial blocks of scales': ['gridMatrix', [1900, 1160], [128, 128]],
};
for (const [title, matrix] of Object.entries(cases)) gpuTest(title, checkMatrix, matrix);

gpuTest(
  'an empty tensor gets a buffer that can be bound',
  async ({ device, loadTensorToGPU, assertEqual }) => {
    for (const [dtype, shape] of [
      ['F32', [0]],
      ['Q4_K', [0, 256]],
      ['Q8_0', [3, 0]],
    ]) {
      const { data } = await loadTensorToGPU(new Uint8Array(), { dtype, shape }, '', {
        device,
        decodeOn: 'gpu',
      });
      assertEqual([data.shape, data.byteLength, data.buffer.size], [shape, 0, 16]);
      data.buffer.destroy();
    }
  },
);

gpuTest('LiteRT integers are rounded through f16, and overflow there is an error', async (t) => {
  const codes = Int8Array.from({ length: 255 }, (_, i) => i - 127);
  const load = (scale, decodeOn) => {
    const sourceTransform = { kind: 'affine_dequant', sourceDtype: 'INT8', scale, zeroPoint: 3 };
    return t.loadTensorToGPU(codes, { dtype: 'F16', shape: [15, 17], sourceTransform }, '', {
      device: t.device,
      output: 'f32',
      decodeOn,
    });
  };
  const expected = Float16Array.from(codes, (code) => Math.fround((code - 3) * Math.fround(0.1)));
  for (const decodeOn of ['gpu', 'cpu']) {
    t.assertSame(await t.consume(t.device, await load(0.1, decodeOn)), expected, decodeOn);
    await t.assertRejects(load(1000, decodeOn), 'F16_OVERFLOW', decodeOn);
  }
});
