// Every type through the shaders, on a device without shader-f16, against its reference's values.
import { dtypes, init } from 'tensorferry';
import { gpuTests } from '../support/gpu-page.mjs';

await init();
const gpuTest = gpuTests();
const decodable = dtypes().filter((type) => type.decodable && !type.needsCompanions);

for (const { name } of decodable.filter(({ array }) => array === 'Float32Array')) {
  gpuTest(
    `${name} decodes to f32, and to the same f16 bits as on the CPU`,
    async (t, dtype) => {
      const { device } = t;
      t.assertEqual(device.features.has('shader-f16'), false);
      const stored = await t.fetchFixture(`types/${dtype}.bin`);
      const expected = await t.fetchFixture(`types/${dtype}.f32`, Float32Array);
      const load = async (bytes, count, output) =>
        t.consume(
          device,
          await t.loadTensorToGPU(bytes, { dtype, shape: [count] }, dtype, {
            device,
            output,
            decodeOn: 'gpu',
          }),
        );
      t.assertSame(await load(stored, expected.length, 'f32'), expected, 'f32');

      // Only the blocks that fit f16 can be narrowed.
      const { blockSize, blockBytes } = t.dtypeInfo(dtype);
      const bytes = [];
      const values = [];
      for (let block = 0; block < expected.length / blockSize; block++) {
        const decoded = expected.subarray(block * blockSize, (block + 1) * blockSize);
        if (decoded.some((value) => Number.isFinite(value) && Math.abs(value) >= 65520)) continue;
        bytes.push(...stored.subarray(block * blockBytes, (block + 1) * blockBytes));
        values.push(...decoded);
      }
      const count = values.length - (values.length % 8);
      t.assertEqual(count >= 2048, true, 'enough values fit f16');
      const fitting = Uint8Array.from(bytes).subarray(0, t.tensorByteSize(dtype, count));
      const halves = await load(fitting, count, 'f16');
      t.assertSame(new Float16Array(halves.slice().buffer), Float16Array.from(values.slice(0, count)), 'f16');
      t.assertSame(
        halves,
        t.loadTensorToCPU(fitting, { dtype, shape: [count] }, '', { output: 'f16' }),
        'bits',
      );
      if (values.length < expected.length)
        await t.assertRejects(load(stored, expected.length, 'f16'), 'F16_OVERFLOW');
    },
    name,
  );
}

gpuTest(
  'integers and F64 stay as stored, even with a float output',
  async (t, names) => {
    for (const dtype of names) {
      const stored = await t.fetchFixture(`types/${dtype}.bin`);
      for (const output of ['auto', 'f32', 'f16']) {
        const result = await t.loadTensorToGPU(stored, { dtype, shape: [4096] }, '', {
          device: t.device,
          output,
        });
        t.assertEqual(result.data.dtype, dtype.toLowerCase());
        t.assertSame(await t.consume(t.device, result), stored, dtype);
      }
    }
  },
  decodable.filter(({ array }) => array !== 'Float32Array').map(({ name }) => name),
);

gpuTest('all 65,536 halves are exact, as values and as scales', async (t) => {
  const config = { device: t.device, output: 'f32', decodeOn: 'gpu' };
  const expected = await t.fetchFixture('halves.f32', Float32Array);
  const halves = Uint16Array.from(expected, (_, bits) => bits);
  const widened = await t.loadTensorToGPU(halves, { dtype: 'F16', shape: [65536] }, '', config);
  t.assertSame(await t.consume(t.device, widened), expected, 'values');

  // Every code is -3.
  const blocks = new Uint16Array(65536 * 17).fill(0xfdfd);
  for (const bits of halves) blocks[bits * 17] = bits;
  const location = { dtype: 'Q8_0', shape: [65536, 32] };
  const products = new Float32Array(65536 * 32).map((_, i) => -3 * expected[i >> 5]);
  t.assertSame(
    await t.consume(t.device, await t.loadTensorToGPU(blocks, location, '', config)),
    products,
    'GPU',
  );
  t.assertSame(t.loadTensorToCPU(blocks, location), products, 'CPU');
});

gpuTest('narrowing rounds as NumPy does, and overflow is an error, on both sides', async (t) => {
  const input = await t.fetchFixture('narrowing/input.f32', Float32Array);
  const expected = await t.fetchFixture('narrowing/f16.bin', Float16Array);
  for (const decodeOn of ['gpu', 'cpu']) {
    const narrow = async (values) => {
      const config = { device: t.device, output: 'f16', decodeOn };
      const result = await t.loadTensorToGPU(values, { dtype: 'F32', shape: [values.length] }, 'w', config);
      return new Float16Array((await t.consume(t.device, result)).slice().buffer);
    };
    t.assertSame(await narrow(input), expected, decodeOn);
    t.assertSame(await narrow(input.subarray(1)), expected.subarray(1), `${decodeOn}, odd count`);
    t.assertSame(await narrow(Float32Array.of(65519.996, -Infinity, NaN)), [65504, -Infinity, NaN]);
    for (const count of [1, 8, 1001]) {
      const values = new Float32Array(count).fill(-65520, -1);
      t.assertEqual((await t.assertRejects(narrow(values), 'F16_OVERFLOW', decodeOn)).tensor, 'w');
    }
  }
});
