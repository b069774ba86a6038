// The rules of single schemes that their fixtures do not reach.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { init, loadTensorToCPU, openModel } from 'tensorferry';
import { assertProblem, listModel } from '../support/catalog.mjs';
import { checkpoint, summary, takeApart, tensorsOf, weightOf } from '../support/checkpoints.mjs';
import { gptqMatrix, nestedMatrix } from '../support/coded-matrices.mjs';
import { firstDifference } from '../support/compare.mjs';
import { modelFixture, readFixture } from '../support/fixtures.mjs';
import { ggufFile } from '../support/writers.mjs';

await init();

async function valuesOf(file, name, config) {
  const model = await openModel(file.bytes(), { config });
  return model.loadTensorToCPU(name, { output: 'f32' }).finally(() => model.close());
}

/** The zero points that one stored word stands for: with codes of 0 and scales of -1, they are the values. */
async function zeroPointsOf(word, settings) {
  const file = checkpoint({
    'p.qweight': ['I32', [1, 8], new Int32Array(8)],
    'p.qzeros': ['I32', [1, 1], Uint32Array.of(word)],
    'p.scales': ['F32', [1, 8], new Float32Array(8).fill(-1)],
  });
  const values = await valuesOf(file, 'p.weight', {
    quant_method: 'gptq',
    bits: 4,
    group_size: 8,
    ...settings,
  });
  return [...values.subarray(0, 8)].map((value) => value.toString(16)).join('');
}

test('GPTQ: a zero point of 0 borrows, and symmetric ones are the middle whatever version is stated', async () => {
  assert.equal(await zeroPointsOf(0x0f830095 - 0x11111111, { sym: false }), '590038f0');
  assert.equal(await zeroPointsOf(0x88888888, { sym: false }), '99999999');
  for (const checkpoint_format of ['gptq', 'gptq_v2']) {
    for (const word of [0x77777777, 0x88888888])
      assert.equal(await zeroPointsOf(word, { sym: true, checkpoint_format }), '88888888');
  }
  // Settings that were written by hand may claim symmetry that the tensors do not have.
  assert.equal(await zeroPointsOf(0x76787695, { sym: true }), '6a789878');
  assert.equal(await zeroPointsOf(0x88888888, { sym: true, dynamic: { '+:p': { sym: false } } }), '99999999');
});

test('GPTQ: overrides are told apart by shape, or else refused', async () => {
  const tensors = { 'p.qweight': ['I32', [20, 8]], 'p.qzeros': ['I32', [2, 1]], 'p.scales': ['F16', [2, 8]] };
  const overridden = (group_size, size) => ({
    bits: 4,
    group_size,
    dynamic: { '+:.*': { group_size: size } },
  });
  assert.deepEqual(summary(await weightOf(tensors, overridden(32, 128))), ['GPTQ', [160, 8], [128, 1]]);
  assertProblem(await weightOf(tensors, overridden(96, 128)), /both 96 and 128/);
  assertProblem(await weightOf(tensors, overridden(32, 64)), /does not fit the settings/);

  const indexed = { ...tensors, 'p.g_idx': ['I32', [160]] };
  const inOrder = async (more) =>
    (await weightOf(indexed, { bits: 4, group_size: 128, ...more })).storage.groupsInOrder;
  assert.deepEqual(
    [
      await inOrder(),
      await inOrder({ desc_act: true }),
      await inOrder({ desc_act: true, static_groups: true }),
    ],
    [true, undefined, true],
  );
});

test("GPTQ: early GPTQModel's asymmetric 3-bit zero points are refused", async () => {
  const tensors = {
    'p.qweight': ['I32', [3, 32]],
    'p.qzeros': ['I32', [1, 3]],
    'p.scales': ['F16', [1, 32]],
  };
  const by = (version) =>
    weightOf(tensors, {
      bits: 3,
      group_size: 32,
      format: 'gptq',
      meta: { quantizer: [`gptqmodel:${version}`] },
    });
  assertProblem(await by('4.2.5'), /before version 6\.1/);
  assert.equal((await by('7.3.4')).dtype, 'GPTQ3');
});

test('MLX: an override is found under the names that mlx-vlm gives its module, and a stray one is refused', async () => {
  const parts = (module) => ({
    [`${module}.weight`]: ['U32', [2, 16]],
    [`${module}.scales`]: ['F16', [2, 2]],
    [`${module}.biases`]: ['F16', [2, 2]],
  });
  const module = 'language_model.model.layers.0.switch_mlp.up';
  const under = async (key, others) =>
    (
      await tensorsOf(
        { ...parts(module), ...others },
        { bits: 4, group_size: 64, [key]: { bits: 8, group_size: 32 } },
      )
    ).get(`${module}.weight`);
  for (const key of ['model.layers.0.switch_mlp.up', 'model.language_model.layers.0.experts.up'])
    assert.equal((await under(key)).dtype, 'AFFINE8');
  assert.equal((await under('layers.0.switch_mlp.up', parts('layers.0.switch_mlp.up'))).dtype, 'AFFINE4');
  assertProblem(await under('layers.0.ffn.w3'), /"layers\.0\.ffn\.w3" name no module/);
});

test("MLX: a converted model's global scale keeps its writer's meaning", async () => {
  // Codes of 1.0, under a scale of 1.0.
  const tensors = {
    'p.weight': ['U32', [1, 2], Uint32Array.of(2, 0)],
    'p.scales': ['U8', [1, 1], Uint8Array.of(0x38)],
  };
  for (const [name, value] of Object.entries({
    global_scale: 0.25,
    weight_scale_2: 672,
    weight_global_scale: Math.fround(1 / 672),
  })) {
    const file = checkpoint({ ...tensors, [`p.${name}`]: ['F32', [], Float32Array.of(672)] });
    assert.equal(
      (await valuesOf(file, 'p.weight', { bits: 4, group_size: 16, mode: 'nvfp4' }))[0],
      value,
      name,
    );
  }
});

test('I8 is FP4 pairs only under exponents or in an FP8 model, and block FP8 has a usual size', async () => {
  const under = (dtype, settings) =>
    weightOf({ 'p.weight': ['I8', [2, 32]], 'p.weight_scale': [dtype, [2, 2]] }, settings);
  const integers = { config_groups: { a: { weights: { num_bits: 8, group_size: 16 } } } };
  assert.deepEqual(summary(await under('F8_E8M0')), ['F4', [2, 64], [32]]);
  assert.deepEqual(summary(await under('F32', { quant_method: 'fp8' })), ['F4', [2, 64], [32]]);
  assert.deepEqual(summary(await under('F8_E8M0', integers)), ['I8', [2, 32], [16]]);
  assertProblem(await under('F32'), /blocks that share a scale/);

  const blocks = { 'p.weight': ['F8_E4M3', [256, 384]], 'p.weight_scale': ['F32', [2, 1, 3, 1]] };
  assert.deepEqual(summary(await weightOf(blocks)), ['F8_E4M3', [256, 384], [128, 128]]);
});

test('bitsandbytes: another table of values, a tiled order and lost companions are refused', async () => {
  const name = 'model.layers.0.self_attn.q_proj.weight';
  const { tensors } = takeApart('bnb-nf4');
  const evenSteps = Float32Array.from({ length: 16 }, (_, i) => i / 7.5 - 1);
  await assert.rejects(
    valuesOf(checkpoint({ ...tensors, [`${name}.quant_map`]: ['F32', [16], evenSteps] }), name),
    {
      code: 'UNSUPPORTED_DTYPE',
      message: /`codeTable`/,
    },
  );
  const int8 = {
    'p.weight': ['I8', [2, 32]],
    'p.SCB': ['F32', [2]],
    'p.weight_format': ['U8', [], Uint8Array.of(2)],
  };
  assertProblem(await weightOf(int8), /tiled/);
  assertProblem(
    await weightOf({ 'p.weight': ['BF16', [64, 1]] }, { quant_method: 'bitsandbytes' }),
    /scales are missing/,
  );
  const listed = await listModel(modelFixture('bnb-nf4').path);
  assert.ok(listed.storedTensors.has(`${name}.quant_state.bitsandbytes__nf4`));
});

test('steps may end inside a 3-bit word, a block that crosses rows, or a block of nested scales', () => {
  for (const { bytes, location, companions, expected } of [
    ...[2, 3, 8].map((bits) => gptqMatrix(bits, 1056, 1024, 100)),
    nestedMatrix(1100, 1001),
    nestedMatrix(1100, 1040),
  ]) {
    const values = loadTensorToCPU(bytes, location, 'w', { companions });
    assert.equal(firstDifference(values, expected), undefined, `${location.dtype} ${location.shape}`);
  }
});

test('raw experts and rows come with their own part of each companion, or not at all', async () => {
  const cuts = [
    ['mlx-global', 'language_model.model.layers.0.mlp.switch_mlp.up_proj.weight', { expert: 2 }, 10, 5],
    ['ollama-experts', 'model.layers.0.experts.down_proj', { expert: 1 }, 5, 5],
    ['ollama-experts', 'model.layers.0.self_attn.o_proj.weight', { rows: [2, 5] }, 2, 3],
    ['bnb-nf4', 'model.layers.0.self_attn.q_proj.weight', { rows: [1, 4] }, 1, 3],
    ['modelopt-fp8-block', 'model.layers.0.mlp.up_proj.weight', { rows: [16, 32] }, 16, 16],
    ['bnb-nf4', 'model.layers.0.self_attn.k_proj.weight', { rows: [2, 4] }],
    ['bnb-nf4', 'model.layers.0.mlp.up_proj.weight', { rows: [1, 4] }],
  ];
  for (const [fixture, name, selection, first, count] of cuts) {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    const loading = model.loadTensorToCPU(name, { output: 'raw', ...selection }).finally(() => model.close());
    if (count === undefined) {
      await assert.rejects(loading, { code: 'INVALID_ARGUMENT', message: /share blocks or scales/ });
      continue;
    }
    const raw = await loading;
    const { dtype, shape, storage } = model.tensors.get(name);
    const width = shape.at(-1);
    const values = loadTensorToCPU(raw, { dtype, shape: [count, width], storage }, name, {
      companions: raw.companions,
    });
    assert.equal(
      firstDifference(values, tensors[name].values.subarray(first * width, (first + count) * width)),
      undefined,
      name,
    );
  }
});

test("ggml's type 43 is F8_E4M3", async () => {
  const data = readFixture('types/F8_E4M3.bin');
  const file = ggufFile({ tensors: [{ name: 'w', dtype: 43, shape: [64, 64], data }] });
  assert.equal(
    firstDifference(await valuesOf(file, 'w'), readFixture('types/F8_E4M3.f32', Float32Array)),
    undefined,
  );
});
