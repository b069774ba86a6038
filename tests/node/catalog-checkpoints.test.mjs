import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertProblem,
  contents,
  dropped,
  fixtureFiles,
  listModel,
  seededSizes,
  streamOf,
} from '../support/catalog.mjs';
import { checkpoint, companions, summary, weightOf } from '../support/checkpoints.mjs';
import { modelFixture, modelNames } from '../support/fixtures.mjs';

test('every fixture lists its logical tensors, with their shapes and schemes', async () => {
  for (const name of modelNames) {
    const { path, tensors } = modelFixture(name);
    const model = await listModel(path);
    for (const [tensor, { shape, scheme }] of Object.entries(tensors)) {
      const found = model.tensors.get(tensor);
      assert.deepEqual(
        [found?.shape, found.scheme, found.problem],
        [shape, scheme, undefined],
        `${name}: ${tensor}`,
      );
    }
    // Activation scales and GGUF's sibling scales are tensors in their own right, and C64 has no reference values.
    const others = [...model.tensors.keys()].filter((tensor) => !tensors[tensor]);
    assert.deepEqual(
      others.filter((tensor) => !/\.input_\w*scale$|^blk.*\.scale$|^c64$/.test(tensor)),
      [],
      name,
    );
  }
});

test('a weight has the place of its codes, and its parts stay reachable', async () => {
  const { tensors, storedTensors } = await listModel(modelFixture('gptq').path);
  const module = 'model.layers.0.mlp.down_proj';
  const weight = tensors.get(`${module}.weight`);
  const codes = storedTensors.get(`${module}.qweight`);
  assert.deepEqual(
    [weight.offset, weight.size, codes.dtype, codes.shape],
    [codes.offset, codes.size, 'I32', [20, 32]],
  );
  assert.deepEqual(
    [weight.layout, weight.originalShape, weight.storage.blockShape],
    ['column', [32, 160], [32, 1]],
  );
  assert.deepEqual(companions(weight), {
    scales: `${module}.scales`,
    zeroPoints: `${module}.qzeros`,
    groupIndex: `${module}.g_idx`,
  });
  for (const name of Object.values(companions(weight)))
    assert.ok(storedTensors.has(name) && !tensors.has(name));
});

test('JSON side files give the same model with a BOM, CRLF, other key order and extra keys', async () => {
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const variants = [
    (value) => `\uFEFF${JSON.stringify(value)}`,
    (value) => `\r\n${JSON.stringify(value, null, '\t').replaceAll('\n', '\r\n')}\r\n`,
    (value) => JSON.stringify(value, reversed),
    (value) =>
      JSON.stringify({ extra: [{ weight_map: null }], ...value }).replace(
        '{',
        '{"time_step_limit":[0.0,Infinity],',
      ),
  ];
  for (const name of ['mlx-affine', 'ct-w4a16', 'fp8-block', 'gptq-v2', 'safetensors-sharded', 'manifest']) {
    const files = fixtureFiles(name);
    const expected = [...(await listModel(dropped(files))).tensors];
    for (const variant of variants) {
      const changed = Object.entries(files).map(([file, bytes]) => [
        file,
        file.endsWith('.json') ? variant(JSON.parse(bytes)) : bytes,
      ]);
      assert.deepEqual([...(await listModel(dropped(Object.fromEntries(changed)))).tensors], expected, name);
    }
  }
});

test('`config` stands in for config.json: whole, as text, nested, or the settings alone', async () => {
  for (const name of ['mlx-modes', 'ct-w4a16']) {
    const files = fixtureFiles(name);
    const expected = contents(await listModel(dropped(files)));
    const parsed = JSON.parse(files['config.json']);
    for (const config of [
      parsed,
      `${files['config.json']}`,
      { text_config: parsed },
      parsed.quantization_config,
    ]) {
      const stream = streamOf(files['model.safetensors'], seededSizes(2, 900));
      assert.deepEqual(contents(await listModel(stream, { config })), expected);
    }
  }
  await assert.rejects(listModel(checkpoint({}), { config: 'config.json' }), {
    code: 'INVALID_ARGUMENT',
    message: /`config`/,
  });
});

test('MLX: a module’s settings replace the model’s, and shapes alone are never enough', async () => {
  const tensors = { 'p.weight': ['U32', [2, 16]], 'p.scales': ['F16', [2, 2]], 'p.biases': ['F16', [2, 2]] };
  const base = { bits: 4, group_size: 64 };
  assert.deepEqual(summary(await weightOf(tensors, base)), ['AFFINE4', [2, 128], [64]]);
  assert.deepEqual(summary(await weightOf(tensors, { ...base, p: true })), ['AFFINE4', [2, 128], [64]]);
  const overridden = { ...base, mode: 'mxfp4', p: { bits: 8, group_size: 32 } };
  assert.deepEqual(summary(await weightOf(tensors, overridden)), ['AFFINE8', [2, 64], [32]]);

  assertProblem(await weightOf(tensors), /bit width and group size.*config\.json/);
  assertProblem(await weightOf(tensors, { bits: 4, group_size: 32 }), /"p\.scales".*does not fit/);
  assertProblem(await weightOf(tensors, { ...base, p: false }), /does not fit/);
  assertProblem(await weightOf(tensors, { ...base, mode: 'ternary' }), /"ternary"/);
  assertProblem(await weightOf({ ...tensors, 'p.biases': undefined }, base), /"p\.biases" is missing/);
  assertProblem(await weightOf({ 'p.weight': tensors['p.weight'] }, base), /scales are missing/);
});

test('ollama: FP4 and FP8 are integers, and each type has a default group', async () => {
  const tensors = {
    'p.weight': ['U32', [2, 16]],
    'p.weight.scale': ['BF16', [2, 1]],
    'p.weight.bias': ['BF16', [2, 1]],
  };
  const read = async (metadata) => summary(await weightOf(tensors, undefined, metadata));
  assert.deepEqual(await read({ quant_type: 'FP8' }), ['AFFINE8', [2, 64], [64]]);
  assert.deepEqual(await read({ quant_type: 'FP4', group_size: '128' }), ['AFFINE4', [2, 128], [128]]);
  assert.deepEqual(await read({ quant_type: 'nvfp4', group_size: '16', 'p.weight.quant_type': 'int8' }), [
    'AFFINE8',
    [2, 64],
    [64],
  ]);
  assertProblem(await weightOf(tensors), /no quant_type/);
});

test('FP8: every name of a scale is applied, and block sizes come from the config alone', async () => {
  const codes = { 'p.weight': ['F8_E4M3', [200, 256]] };
  for (const suffix of ['weight_scale', 'weight_scale_inv', 'scale_weight', 'qscale_weight', 'scale']) {
    assert.deepEqual(companions(await weightOf({ ...codes, [`p.${suffix}`]: ['F32', []] })), {
      scales: `p.${suffix}`,
    });
  }
  const blockOf = async (shape, config) =>
    (await weightOf({ ...codes, 'p.weight_scale': ['F32', shape] }, config)).storage.blockShape;
  const blocks = { quant_method: 'fp8', weight_block_size: [128, 128] };
  assert.deepEqual(
    [await blockOf([1]), await blockOf([200]), await blockOf([200, 1])],
    [undefined, [256], [256]],
  );
  assert.deepEqual(await blockOf([2, 2], blocks), [128, 128]);

  const grid = { ...codes, 'p.weight_scale_inv': ['F32', [2, 2]] };
  assertProblem(await weightOf(grid), /blocks that share a scale.*config\.json/);
  assertProblem(await weightOf(grid, { ...blocks, weight_block_size: [64, 64] }), /does not fit/);
  const experts = checkpoint({
    'experts.down_proj': ['F8_E4M3', [3, 200, 256]],
    'experts.down_proj_scale_inv': ['F32', [3, 2, 2]],
  });
  const { tensors } = await listModel(experts, { config: blocks });
  assert.deepEqual([...tensors.values()].map(summary), [['F8_E4M3', [3, 200, 256], [128, 128]]]);
});

test('FP8 without a scale is plain only if nothing says that it should have one', async () => {
  const codes = { 'p.weight': ['F8_E4M3', [4, 4]] };
  assert.equal((await weightOf(codes)).problem, undefined);
  assertProblem(await weightOf(codes, { quant_method: 'fp8' }), /scales are missing/);
  const { tensors } = await listModel(dropped({ 'model-00001-of-00002.safetensors': checkpoint(codes) }), {
    partial: true,
  });
  assertProblem(tensors.get('p.weight'), /scales are missing/);
});

test('compressed-tensors: the shape is read from the file, and stated settings must agree', async () => {
  const tensors = {
    'p.weight_shape': ['I64', [2], BigInt64Array.of(3n, 160n)],
    'p.weight_packed': ['I32', [3, 20]],
    'p.weight_scale': ['F16', [3, 2]],
  };
  const stating = (weights) => ({
    config_groups: { group_0: { weights: { num_bits: 4, group_size: 128, ...weights } } },
  });
  assert.deepEqual(summary(await weightOf(tensors, stating())), ['W4A16', [3, 160], [128]]);
  assert.deepEqual(summary(await weightOf(tensors)), ['W4A16', [3, 160], [80]]);

  assertProblem(await weightOf(tensors, stating({ group_size: 32 })), /does not fit/);
  assertProblem(await weightOf(tensors, stating({ num_bits: 3 })), /4 or of 8 bits/);
  assertProblem(await weightOf(tensors, stating({ symmetric: false })), /"p\.weight_zero_point" is missing/);
  assertProblem(
    await weightOf({ ...tensors, 'p.weight_zero_point': ['I32', [3, 2]] }),
    /zero_point.*does not fit/,
  );
  assertProblem(await weightOf({ ...tensors, 'p.weight_shape': undefined }), /"p\.weight_shape" is missing/);
  assertProblem(
    await weightOf({ ...tensors, 'p.weight_shape': ['I64', [2], BigInt64Array.of(3n, -1n)] }),
    /does not fit/,
  );
});

test('GPTQ and AWQ: settings come from older side files too, and other packings are refused', async () => {
  const gptq = { 'p.qweight': ['I32', [8, 16]], 'p.qzeros': ['I32', [1, 2]], 'p.scales': ['F16', [1, 16]] };
  const awq = { ...gptq, 'p.qweight': ['I32', [64, 2]] };
  const beside = async (tensors, sideFiles) =>
    (
      await listModel(dropped({ 'model.safetensors': checkpoint(tensors), 'config.json': {}, ...sideFiles }))
    ).tensors.get('p.weight');
  assert.deepEqual(summary(await beside(gptq, { 'quantize_config.json': { bits: 4, group_size: -1 } })), [
    'GPTQ',
    [64, 16],
    [64, 1],
  ]);
  const awqSettings = { w_bit: 4, q_group_size: 64, version: 'GEMM' };
  assert.deepEqual(summary(await beside(awq, { 'quant_config.json': awqSettings })), [
    'AWQ',
    [64, 16],
    [64, 1],
  ]);

  assertProblem(await beside(gptq), /GPTQ or AWQ.*config\.json/);
  const base = { quant_method: 'gptq', bits: 4, group_size: 64 };
  assertProblem(await weightOf(gptq, { ...base, bits: 8 }), /does not fit the settings/);
  const sixBits = { ...gptq, 'p.qweight': ['I32', [12, 16]], 'p.qzeros': ['I32', [1, 3]] };
  assertProblem(await weightOf(sixBits, { ...base, bits: 6 }), /6 bits is not supported/);
  assertProblem(await weightOf(gptq, { ...base, checkpoint_format: 'marlin' }), /"marlin"/);
  assertProblem(await weightOf(awq, { ...awqSettings, version: 'GEMV' }), /"gemv"/);
  assertProblem(await weightOf(awq, base), /does not fit/);
  const grouped = { ...gptq, 'p.qzeros': ['I32', [2, 2]], 'p.scales': ['F16', [2, 16]] };
  assertProblem(
    await weightOf(grouped, { ...base, group_size: 32, desc_act: true }),
    /"p\.g_idx" is missing/,
  );
});

test('schemes that look like supported ones are refused', async () => {
  const nvfp4 = {
    'p.weight': ['U8', [2, 16]],
    'p.weight_scale': ['F8_E4M3', [2, 2]],
    'p.weight_scale_2': ['F32', []],
  };
  assert.equal((await weightOf(nvfp4)).scheme, 'nvfp4');
  assertProblem(
    await weightOf({ ...nvfp4, 'p.weight_scale_2': undefined }),
    /"p\.weight_scale_2" is missing/,
  );
  assertProblem(await weightOf({ ...nvfp4, 'p.comfy_quant': ['U8', [19]] }), /ComfyUI/);
  assertProblem(
    await weightOf({ 'p.weight': ['U8', [2, 16]], 'p.weight_scale': ['BF16', [1]] }),
    /does not fit/,
  );
  assertProblem(
    await weightOf({ 'p.weight': ['U8', [32, 1]], 'p.weight.absmax': ['F32', [1]] }),
    /bitsandbytes/,
  );
});
