// Where weights go: pack, target functions and fuse, with every output, with companions and with split.
import { modelNames } from '../support/fixtures.mjs';
import { gpuTests } from '../support/gpu-page.mjs';
import { ggufFile } from '../support/writers.mjs';

const sized = (sizes) => sizes.map((bytes, i) => ({ name: `t${i}`, dtype: 'I8', shape: [bytes] }));
const gpuTest = gpuTests({
  files: {
    '/small.gguf': ggufFile({ tensors: sized(Array.from({ length: 300 }, (_, i) => i * 7)) }),
    '/bins.gguf': ggufFile({ tensors: sized([1024, 1024, 1024, 2816, 2816, 2816]) }),
    '/odd.gguf': ggufFile({
      tensors: [
        { name: 'a', dtype: 'Q6_K', shape: [10_001, 256] },
        { name: 'b', dtype: 'Q6_K', shape: [203, 256] },
        { name: 'x', dtype: 'I8', shape: [3, 5] },
        { name: 'y', dtype: 'I8', shape: [1, 5] },
      ],
    }),
  },
});

const WITH_COMPANIONS = ['gptq', 'awq', 'mlx-affine', 'ct-w4a16', 'fp8-block', 'gguf-mixed', 'gpt-oss'];

gpuTest(
  'pack and target give the bytes of a plain load, in every output and under split',
  async (t, fixtures) => {
    const { piecesOf, payloadOf, limitedDevice, arena } = await import('/tests/support/placing.mjs');
    const device = await limitedDevice({ maxStorageBufferBindingSize: 4096 });
    for (const fixture of fixtures) {
      const model = await t.openModel((await t.fetchModel(fixture)).url);
      for (const [output, decodeOn, split] of [
        ['raw', 'cpu', false],
        ['raw', 'cpu', true],
        ['f16', 'gpu', true],
        ['f32', 'cpu', false],
        ['q4_0', 'cpu', true],
        ['affine', 'cpu', true],
      ]) {
        const plain = await model.loadToGPU({ device, output, decodeOn: 'cpu' });
        const config = { device, output, decodeOn, split };
        const packed = await model.loadToGPU({ ...config, pack: true });
        const { gpuBytes } = model.plan({ ...config, pack: true });
        const own = arena(device, gpuBytes);
        const aimed = await model.loadToGPU({ ...config, target: own.target });
        t.assertEqual(model.plan({ ...config, target: arena(device, 0, own.buffer).target }).gpuBytes, 0);

        const pieces = [...packed.tensors.values()].flatMap(piecesOf);
        t.assertEqual(
          [...new Set(pieces.map(({ buffer }) => buffer))].map(({ size }) => size),
          [gpuBytes],
        );
        t.assertEqual(
          pieces.filter(({ offset }) => offset % device.limits.minStorageBufferOffsetAlignment),
          [],
        );
        for (const [name, weight] of plain.tensors) {
          const expected = await payloadOf(device, weight);
          for (const other of [packed, aimed])
            t.assertSame(
              await payloadOf(device, other.tensors.get(name)),
              expected,
              `${fixture} ${name} ${output}`,
            );
        }
        for (const weights of [plain, packed, aimed]) weights.destroy();
        await own.assertGapsUntouched();
        t.assertEqual(device.liveBuffers.size, 0);
      }
      model.close();
    }
    t.assertEqual(device.uncapturedErrors, []);
    device.destroy();
  },
  WITH_COMPANIONS,
);

gpuTest(
  'fused and selected weights decode by their own locations to the right values, or are refused',
  async (t, fixtures) => {
    const { valuesOf } = await import('/tests/support/placing.mjs');
    const { fusedValues, hasRows, picked } = await import('/tests/support/weights.mjs');
    const { device } = t;
    const delivered = new Set();
    for (const fixture of fixtures) {
      const { url, tensors } = await t.fetchModel(fixture);
      const model = await t.openModel(url);
      const kinds = new Set();
      for (const [name, tensor] of Object.entries(tensors)) {
        const { shape, values } = tensor;
        const location = model.tensors.get(name);
        const kind = `${location.dtype} ${shape.length} ${JSON.stringify(location.storage?.blockShape)}`;
        if (shape.length < 2 || !values.length || !hasRows(location) || kinds.has(kind)) continue;
        kinds.add(kind);
        const check = async (what, loading, expected) => {
          const weights = await loading.catch((error) => {
            if (error.code !== 'INVALID_ARGUMENT' || !/ecode/.test(error.message)) throw error;
          });
          if (!weights) return;
          const weight = weights.data ?? weights.tensors.get('fused');
          t.assertSame(await valuesOf(device, weight), expected, `${fixture} ${name} ${what}`, {
            signedZeros: false,
          });
          for (const each of weights.allocatedBuffers ?? [weights]) each.destroy();
          delivered.add(`${fixture} ${what}`);
        };
        const config = { device, output: 'raw', pack: true };
        const fuse = { fused: [name, name, name] };
        const thrice = fusedValues([tensor, tensor, tensor], location.layout === 'column');
        await check('fuse', model.loadToGPU({ ...config, fuse, filter: ['fused'] }), thrice);
        const rowIndices = [values.length / shape.at(-1) - 1, 0, 0];
        const rows = model.loadTensorToGPU(name, { ...config, rowIndices });
        await check('rows', rows, picked(values, shape.at(-1), rowIndices));
        if (shape.length < 3) continue;
        const experts = [shape[0] - 1, 0, 0];
        const loading = model.loadTensorToGPU(name, { ...config, experts });
        await check('experts', loading, picked(values, values.length / shape[0], experts));
      }
      model.close();
    }
    const expected = [
      'gptq fuse',
      'awq fuse',
      'ct-w4a16 fuse',
      'mlx-affine fuse',
      'mlx-affine rows',
      'gpt-oss experts',
      'ct-nvfp4 fuse',
      'gguf-mixed rows',
    ];
    t.assertEqual(
      expected.filter((each) => !delivered.has(each)),
      [],
    );
  },
  modelNames,
);

gpuTest('affine fusions are stacked by output feature, whatever the stored layout', async (t) => {
  const { valuesOf } = await import('/tests/support/placing.mjs');
  for (const fixture of ['awq', 'mlx-affine', 'gguf-mixed']) {
    const model = await t.openModel((await t.fetchModel(fixture)).url);
    const config = { device: t.device, output: 'affine' };
    const { name } = model.plan(config).tensors.find(({ dtype }) => dtype.startsWith('affine'));
    const { data } = await model.loadTensorToGPU(name, config);
    const once = await valuesOf(t.device, data);
    const weights = await model.loadToGPU({
      ...config,
      fuse: { twice: [name, name] },
      filter: ['twice'],
      pack: true,
    });
    const twice = weights.tensors.get('twice');
    t.assertEqual([twice.layout, twice.shape], ['row', [2 * data.shape[0], ...data.shape.slice(1)]]);
    t.assertSame(await valuesOf(t.device, twice), [...once, ...once], fixture);
    for (const buffer of t.device.liveBuffers) buffer.destroy();
    model.close();
  }
});

gpuTest('a weight of several steps is turned on its side with few writes', async (t) => {
  const { valuesOf } = await import('/tests/support/placing.mjs');
  const [outputs, inputs] = [4104, 600];
  const { bytes, location, companions, expected } = t.nibbleMatrix('GPTQ', outputs, inputs, { group: 128 });
  const { queue } = t.device;
  let writes = 0;
  queue.writeBuffer = (...args) => ++writes && GPUQueue.prototype.writeBuffer.apply(queue, args);
  const config = { device: t.device, output: 'affine', companions, pack: true };
  const { data } = await t
    .loadTensorToGPU(bytes, location, '', config)
    .finally(() => delete queue.writeBuffer);
  const values = await valuesOf(t.device, data);
  const turned = values.map((_, i) => expected[(i % inputs) * outputs + Math.floor(i / inputs)]);
  t.assertSame(values, turned, 'exact, since each scale has few bits', { signedZeros: false });
  t.assertEqual([data.shape, writes < 20], [[outputs, inputs], true], `${writes} writes`);
  data.buffer.destroy();
});

gpuTest('decoded fusions have the same bytes from shaders and from the CPU, in parts too', async (t) => {
  const { payloadOf, limitedDevice } = await import('/tests/support/placing.mjs');
  const { fusedValues } = await import('/tests/support/weights.mjs');
  const device = await limitedDevice({ maxStorageBufferBindingSize: 5000 });
  for (const fixture of ['gptq', 'mlx-affine', 'gguf-mixed']) {
    const { url, tensors } = await t.fetchModel(fixture);
    const model = await t.openModel(url);
    const matrices = [...model.tensors.values()].filter(
      ({ name, shape }) => tensors[name] && shape.length === 2,
    );
    const { layout, shape } = matrices.find(({ dtype }) => t.dtypeInfo(dtype).quantized);
    const inputs = layout === 'column' ? 0 : 1;
    const names = matrices
      .filter((each) => each.layout === layout && each.shape[inputs] === shape[inputs])
      .map(({ name }) => name);
    const fuse = { all: [...names.toReversed(), names[0]] };
    const expected = fusedValues(
      fuse.all.map((name) => tensors[name]),
      layout === 'column',
    );
    for (const [output, bytes] of [
      ['f32', expected],
      ['f16', new Float16Array(expected)],
    ]) {
      for (const decodeOn of ['gpu', 'cpu']) {
        const weights = await model.loadToGPU({
          device,
          output,
          decodeOn,
          fuse,
          filter: ['all'],
          split: true,
        });
        const weight = weights.tensors.get('all');
        t.assertEqual([weight.shape[inputs], weight.parts.length > 1], [shape[inputs], true]);
        t.assertSame(
          await payloadOf(device, weight),
          new Uint8Array(bytes.buffer),
          `${fixture} ${output} ${decodeOn}`,
        );
        weights.destroy();
      }
    }
    model.close();
  }
  t.assertEqual([device.uncapturedErrors, device.liveBuffers.size], [[], 0]);
  device.destroy();
});

gpuTest('tensors and rows that end inside a word are joined without a gap', async (t) => {
  const { payloadOf, arena } = await import('/tests/support/placing.mjs');
  const { device } = t;
  const model = await t.openModel('/odd.gguf');
  const stored = async (...names) =>
    new Blob(await Promise.all(names.map((name) => model.loadTensorToCPU(name, { output: 'raw' })))).bytes();
  const fuse = { large: ['b', 'a', 'b'], small: ['y', 'x', 'y'] };
  const own = arena(device, 2 ** 22);
  for (const target of [undefined, own.target]) {
    const weights = await model.loadToGPU({ device, output: 'raw', fuse, target });
    for (const [name, names] of Object.entries(fuse))
      t.assertSame(await payloadOf(device, weights.tensors.get(name)), await stored(...names), name);
    weights.destroy();
  }
  await own.assertGapsUntouched();
  model.close();

  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('BF16'), [4, 3]);
  const rowIndices = [3, 0, 3];
  const rows = new Float16Array(rowIndices.flatMap((row) => [...expected.subarray(3 * row, 3 * row + 3)]));
  const result = await t.loadTensorToGPU(bytes, location, '', {
    device,
    rowIndices,
    output: 'f16',
    decodeOn: 'gpu',
  });
  t.assertEqual(result.data.shape, [3, 3]);
  t.assertSame(await t.consume(device, result), new Uint16Array(rows.buffer));
});

gpuTest('rows of a GPUBuffer are copied or decoded there, unless they cut a word', async (t) => {
  const { device } = t;
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_0'), [3, 64]);
  const input = t.filledBuffer(device, bytes);
  const load = (config, shape = location.shape) =>
    t.loadTensorToGPU(input, { ...location, shape }, '', { device, rowIndices: [2, 0], ...config });
  t.assertSame(await t.consume(device, await load({ output: 'raw' })), [
    ...bytes.subarray(72),
    ...bytes.subarray(0, 36),
  ]);
  t.assertSame(await t.consume(device, await load({})), [
    ...expected.subarray(128),
    ...expected.subarray(0, 64),
  ]);
  await t.assertRejects(load({ output: 'raw' }, [6, 32]), 'INVALID_ARGUMENT');
  await t.assertRejects(load({ output: 'q8_0' }), 'INVALID_ARGUMENT');
  input.destroy();
});

gpuTest('pack leaves zeros between small tensors, and a stream lists each buffer once', async (t) => {
  const { device } = t;
  const model = await t.openModel('/small.gguf');
  const results = await Array.fromAsync(model.streamToGPU({ device, pack: true }));
  const [buffer, ...others] = results.flatMap(({ allocatedBuffers }) => allocatedBuffers);
  t.assertEqual([others, results[0].allocatedBuffers.length], [[], 1]);
  const expected = new Int8Array(buffer.size);
  for (const { name, data } of results) expected.set(await model.loadTensorToCPU(name), data.offset);
  t.assertSame(new Int8Array(await t.readBuffer(device, buffer)), expected);
  buffer.destroy();

  for await (const { allocatedBuffers } of model.streamToGPU({ device, pack: true })) {
    results.push(...allocatedBuffers);
    break;
  }
  t.assertSame([...device.liveBuffers], [results.at(-1)]);
  results.at(-1).destroy();
  model.close();
});

gpuTest('pack uses as few buffers as maxBufferSize allows', async (t) => {
  const { limitedDevice } = await import('/tests/support/placing.mjs');
  const device = await limitedDevice({ maxBufferSize: 4000 });
  const model = await t.openModel('/bins.gguf');
  await model.loadToGPU({ device, pack: true });
  t.assertEqual(
    [...device.liveBuffers].map(({ size }) => size),
    [3840, 3840, 3840],
  );
  device.destroy();
  model.close();
});

gpuTest('a bad target is refused before any data moves, with nothing allocated', async (t) => {
  const { device } = t;
  let requests = 0;
  const model = await t.openModel('/odd.gguf', { fetch: (...args) => ++requests && fetch(...args) });
  const buffer = t.filledBuffer(device, new Uint8Array(24));
  const refusals = [
    [({ name }) => ({ buffer, offset: name === 'x' ? 0 : 12 }), 'y', 'overlaps'],
    [({ name }) => ({ buffer, offset: name === 'x' ? 0 : 20 }), 'y', 'ends before'],
    [({ name }) => (name === 'x' ? { buffer, offset: '4' } : undefined), 'x', 'multiple of 4'],
    [({ name }) => (name === 'x' ? buffer : undefined), 'x', 'needs a buffer'],
  ];
  requests = 0;
  for (const [place, tensor, words] of refusals) {
    const target = (each) => (each.dtype === 'I8' ? place(each) : undefined);
    const config = { device, output: 'raw', target };
    const error = await t.assertRejects(model.loadToGPU(config), 'INVALID_ARGUMENT', words);
    t.assertEqual([error.tensor, error.message.includes(words)], [tensor, true], error.message);
    t.assertEqual(model.plan(config).unloadable, [
      { name: tensor, code: error.code, message: error.message },
    ]);
  }
  await t.assertRejects(model.loadToGPU({ device, target: { buffer } }), 'INVALID_ARGUMENT');
  t.assertEqual([requests, device.liveBuffers.size], [0, 1]);
  buffer.destroy();
  model.close();
});
