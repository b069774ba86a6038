// What each route delivers, and the debugging switches.
import { gpuTests } from '../support/gpu-page.mjs';
import { ggufFile } from '../support/writers.mjs';

const attention = ggufFile({ tensors: [{ name: 'blk.0.attn_q.weight', dtype: 'Q4_K', shape: [2, 256] }] });
const gpuTest = gpuTests({ files: { '/attention.gguf': attention } });

gpuTest('each per-route function delivers its form, and refuses another type', async (t) => {
  const config = { device: t.device, keepF32Weights: false, gpuCapabilities: { hasF16: true } };
  const cases = [
    ['loadQ4KFused', 'Q4_K', 'q4k'],
    ['loadQ4KDequant', 'Q4_K', 'f16'],
    ['loadQ6K', 'Q6_K', 'f16'],
    ['loadBF16', 'BF16', 'f16'],
    ['loadFloat', 'F16', 'f16'],
    ['loadFloat', 'F32', 'f32'],
  ];
  for (const [route, dtype, form] of cases) {
    const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo(dtype), [2, 256]);
    const result = await t[route](bytes, location, 'up_proj.weight', config);
    const { buffer, label, layout, shape, materializations } = result.data;
    t.assertEqual(
      [result.data.dtype, label, layout, Object.isFrozen(shape)],
      [form, 'up_proj.weight', 'row', true],
    );
    t.assertEqual(materializations[form].buffer === buffer, true);
    t.assertEqual(buffer.usage, GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST);
    const halves = new Uint16Array(new Float16Array(expected).buffer);
    t.assertSame(await t.consume(t.device, result), { q4k: bytes, f16: halves, f32: expected }[form], route);
    await t.assertRejects(
      t[route](new Uint8Array(34), { dtype: 'Q8_0', shape: [32] }, '', config),
      'INVALID_ARGUMENT',
    );
  }
});

gpuTest('mixed mode delivers the values and the blocks', async (t) => {
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_K'), [3, 300], true);
  const result = await t.loadTensorToGPU(bytes, location, 'up_proj.weight', {
    device: t.device,
    gpuCapabilities: { hasSubgroups: true },
    useFusedQ4K: true,
    q4kMaterializationMode: 'mixed',
    q4kLayout: 'row',
  });
  t.assertSame(new Uint8Array(await t.readBuffer(t.device, result.data.materializations.q4k.buffer)), bytes);
  t.assertSame(await t.consume(t.device, result), expected);
});

gpuTest('fused W4A16 and LiteRT weights arrive unchanged, with what a kernel needs', async (t) => {
  const { device } = t;
  const config = { device, gpuCapabilities: { hasF16: true } };
  const bytes = new Uint8Array(16).fill(0xf0);
  const companions = {
    scales: { bytes: Uint16Array.of(0x3800), location: { dtype: 'F16', shape: [1, 1] } },
    shape: { bytes: BigInt64Array.of(1n, 32n), location: { dtype: 'I64', shape: [2] } },
  };
  const declared = Object.keys(companions).map((role) => ({ role, tensorId: role }));
  const location = {
    dtype: 'W4A16',
    shape: [1, 32],
    role: 'matmul',
    storage: { packing: 'w4a16', blockShape: [32], companions: declared },
  };
  const fused = await t.loadW4A16Fused(bytes, location, '', { ...config, companions });
  const { scaleBuffer, ...metadata } = fused.data.metadata;
  t.assertEqual([fused.data.dtype, metadata], ['w4a16', { scaleDtype: 'f16', groupsPerRow: 1 }]);
  t.assertSame(fused.allocatedBuffers, [fused.data.buffer, scaleBuffer]);
  t.assertSame(new Uint16Array(await t.readBuffer(device, scaleBuffer)), [0x3800, 0, 0, 0, 0, 0, 0, 0]);
  t.assertSame(await t.consume(device, fused), bytes);
  const dense = await t.loadW4A16Dequant(bytes, location, '', { ...config, companions });
  t.assertSame((await t.consume(device, dense)).subarray(30), [-4, 3.5]);
  await t.assertRejects(t.loadW4A16Fused(bytes, location, '', { device, companions }), 'INVALID_ARGUMENT');

  const sourceTransform = {
    kind: 'affine_dequant',
    scheme: 'per_tensor_affine',
    sourceDtype: 'INT4',
    targetDtype: 'F16',
    storageEncoding: 'offset_binary',
    scale: 0.0625,
    zeroPoint: 0,
  };
  const lite = await t.loadLiteRTInt4Fused(
    bytes,
    { dtype: 'F16', shape: [1, 32], role: 'matmul', sourceTransform },
    '',
    config,
  );
  t.assertEqual([lite.data.dtype, lite.data.metadata], ['litert_int4', { storageEncoding: 'offset_binary' }]);
  t.assertSame(await t.consume(device, lite), bytes);
});

gpuTest('by default, scaled halves are not narrowed back to f16', async (t) => {
  const companions = { scales: { bytes: Float32Array.of(1e6), location: { dtype: 'F32', shape: [] } } };
  const config = { device: t.device, companions };
  const result = await t.loadTensorToGPU(Float16Array.of(3), { dtype: 'F16', shape: [1] }, '', config);
  t.assertSame(await t.consume(t.device, result), [3e6]);
});

gpuTest('the parity check reports a difference, or why it has none, and never fails a load', async (t) => {
  const { device } = t;
  const warnings = [];
  const loaderDebug = { enabled: true, runQ4KDequantParity: true, q4kDequantParitySamples: 100 };
  const config = { device, decodeOn: 'gpu', loaderDebug, onWarning: (message) => warnings.push(message) };
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_K'), [2, 256]);
  const report = async (data, name, more) => {
    await t.consume(device, await t.loadTensorToGPU(data, location, name, { ...config, ...more }));
    return warnings.splice(0).join();
  };
  const rounding = Math.max(
    ...expected.subarray(0, 100).map((value) => Math.abs(value - Math.f16round(value))),
  );
  t.assertEqual((await report(bytes, 'q_proj.weight')).endsWith('in 100 values is 0.'), true);
  t.assertEqual((await report(bytes, 'q_proj.weight', { output: 'f16' })).endsWith(`is ${rounding}.`), true);
  t.assertEqual(await report(bytes, 'up_proj.weight'), '');
  const input = t.filledBuffer(device, bytes);
  t.assertEqual((await report(input, 'q_proj.weight')).includes('could not be checked'), true);
  input.destroy();

  const file = await (await fetch('/attention.gguf')).blob();
  for (const [source, ending] of [
    [file, 'is 0.'],
    [file.stream(), 'that loop first.'],
  ]) {
    const model = await t.openModel(source);
    for await (const { data } of model.streamToGPU(config)) data.buffer.destroy();
    t.assertEqual(
      warnings.splice(0).map((message) => message.slice(-ending.length)),
      [ending],
    );
    model.close();
  }
});

gpuTest('failOnCpuDequantPath refuses what preferCpuDequant asks, unless the GPU is forced', async (t) => {
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_K'), [2, 256]);
  const load = (forceGpuDequant) =>
    t.loadQ4KDequant(bytes, location, '', {
      device: t.device,
      loaderDebug: { preferCpuDequant: true, failOnCpuDequantPath: true, forceGpuDequant },
    });
  await t.assertRejects(load(false), 'INVALID_ARGUMENT');
  t.assertSame(await t.consume(t.device, await load(true)), expected);
});
