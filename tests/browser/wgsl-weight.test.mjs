// wgslWeight() on awkward shapes and places, and its options. wgsl-values.test.mjs covers the types and schemes.
import { gpuTests } from '../support/gpu-page.mjs';

const plainTest = gpuTests();

/** Also gives the body the helpers of wgsl-weights.mjs, and `withWeight(matrix, config, use)`. */
const gpuTest = (title, body) =>
  plainTest(
    title,
    async (t, source) => {
      const withWeight = async ({ bytes, location, companions }, config, use) => {
        const options = { device: t.device, output: 'raw', companions, ...config };
        const { data, allocatedBuffers } = await t.loadTensorToGPU(bytes, location, 'w', options);
        await use(data);
        for (const buffer of allocatedBuffers) buffer.destroy();
      };
      const helpers = await import('/tests/support/wgsl-weights.mjs');
      await new Function(`return ${source}`)()({ ...t, ...helpers, withWeight });
    },
    `${body}`,
  );

gpuTest('rows that are padded, ragged, or not whole blocks', async (t) => {
  for (const [dtype, shape, padded] of [
    ['Q4_K', [5, 300], true],
    ['Q4_K', [4, 192]],
    ['Q4_0', [3, 96]],
    ['Q8_0', [8, 20]],
    ['F16', [3, 37]],
    ['F16', [2, 3, 40]],
    ['BF16', [7]],
    ['F4', [2, 45]],
  ]) {
    const matrix = await t.fetchMatrix(t.dtypeInfo(dtype), shape, padded);
    await t.withWeight(matrix, {}, (weight) =>
      t.assertWeight(t, weight, matrix.expected, `${dtype} ${shape}`),
    );
  }
});

gpuTest('cells that are partial, narrow, or picked by a group index', async (t) => {
  for (const matrix of [
    t.gridMatrix([7, 100], [3, 48]),
    t.gridMatrix([5, 33], [2, 5]),
    t.nibbleMatrix('W4A16', 9, 77),
    t.nibbleMatrix('W4A16', 8, 128, { groupIndex: true }),
  ]) {
    await t.withWeight(matrix, {}, (weight) => t.assertWeight(t, weight, matrix.expected, `${weight.shape}`));
  }
});

gpuTest('a row is an output feature, also when the weight is stored by columns or decoded', async (t) => {
  const { url, tensors } = await t.fetchModel('gptq');
  const model = await t.openModel(url);
  const [name, location] = [...model.tensors].find(([, { dtype }]) => dtype === 'GPTQ');
  const { data } = await model.loadTensorToGPU(name, { device: t.device, output: 'f32' });
  await t.assertWeight(t, data, t.logicalValues(location, tensors[name]), 'decoded GPTQ');
  data.buffer.destroy();
  model.close();

  // Without an originalShape, the shape is that of the weight before it was transposed.
  for (const dtype of ['F32', 'Q4_K']) {
    const stored = await t.fetchMatrix(t.dtypeInfo(dtype), [3, 256], true);
    const location = { ...stored.location, shape: [256, 3], layout: 'column' };
    await t.withWeight({ ...stored, location }, {}, (weight) =>
      t.assertValues(t, weight, t.transposed(stored.expected, 3, 256), dtype),
    );
  }
});

gpuTest('weights of one type and shape share their text, wherever they lie', async (t) => {
  const matrix = await t.fetchMatrix(t.dtypeInfo('Q4_K'), [4, 256]);
  const buffer = t.filledBuffer(t.device, new Uint8Array(2048).fill(0xff));
  const texts = [];
  for (const offset of [undefined, 512, 4, 2048 - matrix.bytes.length]) {
    await t.withWeight(matrix, offset === undefined ? {} : { target: { buffer, offset } }, async (weight) => {
      await t.assertWeight(t, weight, matrix.expected, `at ${offset}`);
      texts.push(t.writeShader(t, weight).code);
    });
  }
  buffer.destroy();
  t.assertEqual([texts[0] === texts[1], texts[2] === texts[3]], [true, true]);
});

gpuTest("a LiteRT weight's own scale and zero point stay out of its text", async (t) => {
  const bytes = Int8Array.from({ length: 128 }, (_, i) => 2 * i - 128);
  const texts = new Set();
  for (const [scale, zeroPoint] of [
    [0.0123, 0],
    [3.7e-6, -5],
  ]) {
    const sourceTransform = {
      kind: 'affine_dequant',
      sourceDtype: 'INT8',
      targetDtype: 'F16',
      scale,
      zeroPoint,
    };
    const halves = Float16Array.from(bytes, (code) => Math.fround((code - zeroPoint) * Math.fround(scale)));
    await t.withWeight(
      { bytes, location: { dtype: 'F16', shape: [2, 64], sourceTransform } },
      {},
      async (weight) => {
        await t.assertWeight(t, weight, Float32Array.from(halves), `scale ${scale}`);
        texts.add(t.writeShader(t, weight).code);
      },
    );
  }
  t.assertEqual(texts.size, 1);
});

gpuTest('a split weight is read across its parts', async (t) => {
  const device = await t.requestDevice();
  const limits = {
    minStorageBufferOffsetAlignment: 256,
    maxBufferSize: 1024,
    maxStorageBufferBindingSize: 1024,
  };
  Object.defineProperty(device, 'limits', { value: limits });
  const gptq = t.nibbleMatrix('GPTQ', 16, 256, { group: 128 });
  for (const [matrix, expected = matrix.expected] of [
    [await t.fetchMatrix(t.dtypeInfo('Q4_0'), [41, 96])],
    [await t.fetchMatrix(t.dtypeInfo('F16'), [31, 37])],
    [t.gridMatrix([40, 32], [1, 4])],
    [gptq, t.transposed(gptq.expected, 256, 16)],
  ]) {
    await t.withWeight(matrix, { device, split: true }, async (weight) => {
      t.assertEqual(weight.parts.length > 1, true);
      await t.assertWeight({ ...t, device }, weight, expected, weight.dtype);
    });
  }
  t.assertEqual(device.uncapturedErrors, []);
  device.destroy();
});

gpuTest('scales that are subnormal, or are divided, are rounded as IEEE 754 says', async (t) => {
  const { seeded } = await import('/tests/support/compare.mjs');
  const random = seeded(1);
  // Any mantissa, under exponents from that of the subnormals up.
  const scales = new Float32Array(
    Uint32Array.from({ length: 256 }, (_, i) => (i % 64) * 2 ** 23 + random(2 ** 23)).buffer,
  );
  const bytes = Int8Array.from({ length: 256 * 8 }, () => random(256));
  for (const global of [1, 3, 448.7, 1e-5]) {
    const companions = {
      scales: { bytes: scales, location: { dtype: 'F32', shape: [256, 1] } },
      globalScale: { bytes: Float32Array.of(global), location: { dtype: 'F32', shape: [1] } },
    };
    const location = { dtype: 'I8', shape: [256, 8], storage: { packing: 'compressed-tensors' } };
    const expected = Float32Array.from(
      bytes,
      (code, i) => code * Math.fround(scales[i >> 3] / Math.fround(global)),
    );
    await t.withWeight({ bytes, location, companions }, {}, (weight) =>
      t.assertValues(t, weight, expected, `${global}`),
    );
  }
  const location = { dtype: 'I8', shape: [64, 32] };
  const companions = {
    scales: { bytes: scales.subarray(0, 64), location: { dtype: 'F32', shape: [64, 1] } },
  };
  const expected = Float32Array.from(bytes, (code, i) => code * scales[i >> 5]);
  await t.withWeight({ bytes, location, companions }, {}, (weight) =>
    t.assertDot(t, weight, expected, 'dot', { size: 2 ** 30 }),
  );
});

gpuTest('every half is exact, and flushHalves changes only the subnormal ones', async (t) => {
  const expected = await t.fetchFixture('halves.f32', Float32Array);
  const bytes = Uint16Array.from(expected, (_, bits) => bits);
  await t.withWeight({ bytes, location: { dtype: 'F16', shape: [256, 256] } }, {}, (weight) =>
    t.assertValues(t, weight, expected, 'exact'),
  );
  const normal = { bytes: bytes.subarray(0x400, 0x7c00), location: { dtype: 'F16', shape: [120, 256] } };
  await t.withWeight(normal, {}, (weight) =>
    t.assertWeight(t, weight, expected.subarray(0x400, 0x7c00), 'loose', { flushHalves: true }),
  );
});

gpuTest('integers and F64 round to the nearest f32', async (t) => {
  for (const { name, array } of t
    .dtypes()
    .filter(({ decodable, array }) => decodable && array && array !== 'Float32Array')) {
    const bytes = await t.fetchFixture(`types/${name}.bin`);
    const expected = await t.fetchFixture(`types/${name}.f32`, Float32Array);
    await t.withWeight({ bytes, location: { dtype: name, shape: [expected.length] } }, {}, (weight) =>
      t.assertValues(t, weight, expected, `${name} ${array}`),
    );
  }
});

gpuTest('two weights share a module, in any group, and an empty one compiles', async (t) => {
  const [first, second] = await Promise.all(
    ['IQ2_XS', 'IQ4_NL'].map((dtype) => t.fetchMatrix(t.dtypeInfo(dtype), [1, 256])),
  );
  const empty = { bytes: new Uint8Array(), location: { dtype: 'F16', shape: [4, 0] } };
  await t.withWeight(first, {}, (a) =>
    t.withWeight(second, {}, (b) =>
      t.withWeight(empty, {}, async (c) => {
        const one = t.writeShader(t, a, { binding: 1, prefix: 'a' });
        const other = t.writeShader(t, b, { binding: 1 + one.entries.length, prefix: 'b' });
        const none = t.writeShader(t, c);
        const shader = {
          code: one.code + other.code + none.code,
          entries: [...one.entries, ...other.entries, ...none.entries],
        };
        const body =
          'results[i] = vec4(a_weight(0, i), b_weight(0, i), tf_weight8(0, 0)[0].x, a_weight(0, 256));';
        const expected = [...first.expected].flatMap((value, i) => [value, second.expected[i], 0, 0]);
        t.assertSame(await t.runShader(t.device, shader, body, 256, 256), expected);

        const { code, entries } = t.writeShader(t, a, { group: 2, binding: 5 });
        t.assertEqual(code.match(/@group.*?\) var/g), [
          '@group(2) @binding(5) var',
          '@group(2) @binding(6) var',
        ]);
        t.assertEqual(
          entries.map(({ binding }) => binding),
          [5, 6],
        );
      }),
    ),
  );
});

gpuTest('bad arguments and weights without values are refused, and leave nothing', async (t) => {
  const refuses = (code, weight, options) =>
    t.assertRejects((async () => t.wgslWeight(weight, options))(), code, JSON.stringify(options));
  for (const weight of [undefined, null, 'Q4_0', {}, { dtype: 'f32', shape: [1], buffer: {} }])
    await refuses('INVALID_ARGUMENT', weight);
  const bytes = new Uint8Array(32);
  await t.withWeight({ bytes, location: { dtype: 'C64', shape: [4] } }, {}, (weight) =>
    refuses('UNSUPPORTED_DTYPE', weight),
  );
  await t.withWeight({ bytes, location: { dtype: 'AFFINE4', shape: [64] } }, {}, (weight) =>
    refuses('INVALID_ARGUMENT', weight),
  );
  await t.withWeight({ bytes, location: { dtype: 'F32', shape: [8] } }, {}, async (weight) => {
    t.wgslWeight(weight);
    const before = t.memoryStats();
    for (const options of [
      { group: -1 },
      { binding: 0.5 },
      { binding: '1' },
      { prefix: 'a b' },
      { prefix: 7 },
      { vector: '' },
      { vector: 'x[0]' },
      { flushHalves: 'yes' },
    ])
      await refuses('INVALID_ARGUMENT', weight, options);
    t.wgslWeight(weight);
    t.assertEqual(t.memoryStats().heapUsedBytes - before.heapUsedBytes < 512, true);
  });
});

gpuTest('weights that were quantized on load, or made affine', async (t) => {
  const source = await t.fetchMatrix(t.dtypeInfo('BF16'), [6, 128]);
  for (const output of ['q8_0', 'q4_0']) {
    // The quantizers' bytes and the CPU's decoder each have their own tests against ggml.
    const stored = t.encodeTensor(output.toUpperCase(), source.expected);
    const expected = t.loadTensorToCPU(stored, { dtype: output, shape: [6, 128] });
    await t.withWeight(source, { output }, (weight) => t.assertWeight(t, weight, expected, output));
  }
  const gptq = t.nibbleMatrix('GPTQ', 16, 128);
  for (const [matrix, expected = matrix.expected] of [
    [await t.fetchMatrix(t.dtypeInfo('Q4_K'), [4, 256])],
    [await t.fetchMatrix(t.dtypeInfo('Q8_0'), [4, 96])],
    [t.nibbleMatrix('W4A16', 9, 77)],
    [gptq, t.transposed(gptq.expected, 128, 16)],
  ]) {
    await t.withWeight(matrix, { output: 'affine' }, (weight) =>
      t.assertDot(t, weight, expected, `${matrix.location.dtype} as ${weight.dtype}`),
    );
  }
});

gpuTest('packed weights that were fused, and a slice of one', async (t) => {
  for (const fixture of ['mlx-affine', 'awq', 'gptq']) {
    const { url, tensors } = await t.fetchModel(fixture);
    const model = await t.openModel(url);
    const [name, location] = [...model.tensors].find(
      ([, { storage, shape }]) => storage && shape.length === 2,
    );
    const values = t.logicalValues(location, tensors[name]);
    const config = { device: t.device, output: 'raw', pack: true };
    const weights = await model.loadToGPU({ ...config, fuse: { twice: [name, name] } });
    await t.assertWeight(t, weights.tensors.get('twice'), Float32Array.of(...values, ...values), fixture);
    weights.destroy();

    if (location.layout !== 'column') {
      const { data, allocatedBuffers } = await model.loadTensorToGPU(name, { ...config, rowIndices: [2, 0] });
      const row = (index) => values.subarray(index * data.shape[1], (index + 1) * data.shape[1]);
      await t.assertValues(t, data, Float32Array.of(...row(2), ...row(0)), 'two rows');
      for (const buffer of allocatedBuffers) buffer.destroy();
    }
    model.close();
  }
});
