// Recognition fails closed: what is not known to decode rightly has a problem that names the cause.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertProblem, dropped, listModel } from '../support/catalog.mjs';
import { checkpoint, tensorsOf, weightOf } from '../support/checkpoints.mjs';

const inModule = (tensors) =>
  Object.fromEntries(Object.entries(tensors).map(([name, parts]) => [`p.${name}`, parts]));
const FLOATS = ['F16', [8, 1]];
const BYTES = ['U8', [8, 32]];
const WORDS = ['I32', [8, 16]];
const FP8 = inModule({ weight: ['F8_E4M3', [8, 32]], weight_scale: FLOATS });
const GPTQ = inModule({ qweight: WORDS, qzeros: ['I32', [1, 2]], scales: ['F16', [1, 16]] });
const gptq = { quant_method: 'gptq', bits: 4, group_size: 64 };

/** Names the cause as unsupported, and does not blame the user's files. */
function assertUnsupported(tensor, cause) {
  assertProblem(tensor, cause);
  assert.match(tensor.problem.message, /not supported|only FP8 is supported/);
  assert.doesNotMatch(tensor.problem.message, /config\.json|Open the whole model/);
}

/** Each method's tensors, and what they are called when no settings name it. */
const FOREIGN = {
  hqq: [{ W_q: BYTES, scale: FLOATS, zero: FLOATS }, /HQQ/],
  quanto: [{ 'weight._data': ['F8_E4M3', [8, 32]], 'weight._scale': FLOATS }, /quanto/],
  torchao: [{ _weight_qdata: ['I8', [8, 32]], _weight_scale: FLOATS }, /torchao/],
  exl2: [{ q_weight: WORDS, q_groups: ['I16', [4]], q_scale: ['I32', [2, 2]] }, /EXL2/],
  exl3: [{ trellis: ['I16', [2, 2, 64]], suh: ['F16', [32]], svh: ['F16', [32]] }, /EXL3/],
  marlin: [{ B: WORDS, s: FLOATS }, /Marlin/],
  aqlm: [{ codes: ['I16', [8, 4, 1]], codebooks: ['F16', [1, 16, 1, 8]], scales: FLOATS }, /AQLM/],
  svdquant: [{ qweight: ['I8', [8, 32]], wscales: FLOATS }, /Nunchaku/],
  sparse: [{ compressed: ['BF16', [8, 16]], bitmask: ['U8', [8, 4]] }, /sparse/],
  eetq: [{ weight: ['I8', [8, 32]], weight_scales: FLOATS }, /"p\.weight_scales"/],
  bitnet: [{ weight: BYTES, weight_scale: ['BF16', [1]] }],
  quark: [{ weight: ['F8_E4M3', [8, 32]], weight_scale: FLOATS }],
  'scaled-floats': [{ weight: ['BF16', [8, 32]], weight_scale: FLOATS }],
};

test('a method that is not supported is named, by its settings or else by its tensors', async () => {
  const plain = { 'norm.weight': ['F16', [8]], 'lm_head.weight': ['F16', [8, 8]], 'p.bias': ['F16', [8]] };
  for (const [quant_method, [parts, ownName]] of Object.entries(FOREIGN)) {
    const tensors = await tensorsOf({ ...inModule(parts), ...plain }, { quant_method });
    assertUnsupported(tensors.get('p.weight'), RegExp(`"${quant_method}"`));
    for (const name of Object.keys(plain)) assert.equal(tensors.get(name).problem, undefined, name);
    if (ownName) assertUnsupported(await weightOf(inModule(parts)), ownName);
  }
});

test('codes of a method that nothing here has heard of are refused under any name', async () => {
  for (const dtype of ['U8', 'I8', 'I16', 'U16', 'I32', 'U32', 'F8_E5M2']) {
    const codes = { 'p.lattice': [dtype, [8, 32]] };
    assertUnsupported((await tensorsOf(codes, { quant_method: 'next' })).get('p.lattice'), /"next"/);
    const scaled = await tensorsOf({ ...codes, 'p.lattice_step_scales': FLOATS });
    assertUnsupported(scaled.get('p.lattice'), /"p\.lattice_step_scales"/);
  }
  assertUnsupported(await weightOf(FP8, { kind: 'next' }), /"unnamed"/);
  const inHeader = { quantization_config: '{"method": "next"}' };
  assertUnsupported(await weightOf(FP8, undefined, inHeader), /"next"/);
});

test('masks, tables of indices and models that were only cast to FP8 stay usable', async () => {
  const buffers = {
    'attn.bias': ['U8', [1, 1, 4, 4]],
    'attn.relative_position_index': ['I32', [4, 4]],
    'embeddings.position_ids': ['I64', [1, 4]],
    'gate.tid2eid': ['I32', [4, 2]],
  };
  const cast = {
    'q.weight': ['F8_E4M3', [4, 4]],
    'clip.text_projection': ['F8_E4M3', [4, 4]],
    'clip.logit_scale': ['F8_E4M3', []],
  };
  for (const tensors of [
    await tensorsOf({ ...FP8, ...buffers }, { quant_method: 'fp8' }),
    await tensorsOf({ ...buffers, ...cast }),
  ]) {
    for (const { name, problem } of tensors.values()) assert.equal(problem, undefined, name);
  }
});

test('a variant of a supported method that is not supported is named', async () => {
  const packed = inModule({ weight_packed: BYTES, weight_scale: ['U8', [8, 2]] });
  const lookUp = { weights: { num_bits: 4, type: 'float' }, format: 'lut-b' };
  const cases = [
    [GPTQ, { ...gptq, checkpoint_format: 'bitblas' }, /"bitblas"/],
    [GPTQ, { ...gptq, is_marlin_format: true }, /"marlin"/],
    [GPTQ, { ...gptq, quant_method: 'awq', version: 'gemv_fast' }, /"gemv_fast"/],
    [GPTQ, { ...gptq, quant_method: 'awq', backend: 'llm-awq' }, /"llm-awq"/],
    [GPTQ, { ...gptq, quant_method: 'auto-round', backend: 'auto_round:exllamav2' }, /exllamav2/],
    [packed, { quant_method: 'compressed-tensors', format: 'marlin-24' }, /"marlin-24"/],
    [packed, { quant_method: 'compressed-tensors', config_groups: { lookUp } }, /"lut-b"/],
    [FP8, { quant_method: 'modelopt', quant_algo: 'W4A8_AWQ' }, /"W4A8_AWQ"/],
  ];
  for (const [tensors, settings, cause] of cases) assertUnsupported(await weightOf(tensors, settings), cause);
});

test('a setting that rotates, reorders or thins the values refuses them, unless it is not in use', async () => {
  const transforms = (...locations) => ({
    config_groups: { R: { type: 'hadamard', apply: locations.map((location) => ({ location })) } },
  });
  const problemWith = (settings) => weightOf(FP8, { quant_method: 'compressed-tensors', ...settings });
  for (const [key, value] of [
    ['rotation', 'hadamard'],
    ['spinquant_config', { r1: true }],
    ['swizzled_scales', true],
    ['transform_config', transforms('weight_input', 'input')],
  ])
    assertUnsupported(await problemWith({ [key]: value }), RegExp(`"${key}"`));
  assertUnsupported(await problemWith({ sparsity_config: { format: 'sparse-24-bitmask' } }), /sparse-24/);

  for (const settings of [
    { rotation: null, swizzled_scales: false, transform_config: {}, sparsity_config: {} },
    { transform_config: transforms('weight_input', 'weight_output'), sparsity_config: { format: 'dense' } },
    { transformers_version: '5.0.0' },
  ])
    assert.equal((await problemWith(settings)).problem, undefined);
});

test('a sibling that is not applied refuses the weight, unless it is the job of the engine', async () => {
  const unknown = [
    'global_scale',
    'weight_scale_2',
    'weight_offset',
    'alpha',
    'svdquant_lora_a',
    'input_rotation',
  ];
  for (const name of [...unknown, 'weight.scale', 'weight_quantizer._scale'])
    assertUnsupported(await weightOf({ ...FP8, [`p.${name}`]: FLOATS }), RegExp(`"p.${name}"`));
  const twice = { 'p.weight_scale': ['F8_E8M0', [8, 1]], 'p.weight_scale_scale': ['F32', []] };
  assertProblem(await weightOf({ ...FP8, ...twice }), /"p\.weight_scale"/);

  for (const name of [
    'p.bias',
    'p.input_scale',
    'p.pre_quant_scale',
    'p.k_scale',
    'p.lora_A.weight',
    'p_gain',
  ]) {
    const tensors = await tensorsOf({ ...FP8, [name]: FLOATS });
    assert.deepEqual([tensors.get('p.weight').problem, tensors.has(name)], [undefined, true], name);
  }
});

test('fused experts are held to the same rules', async () => {
  const name = 'mlp.experts.gate_up_proj';
  const expertsWith = async (siblings, shape = [2, 8, 32], settings = undefined) => {
    const named = Object.entries(siblings).map(([suffix, parts]) => [name + suffix, parts]);
    return (await tensorsOf({ [name]: ['F8_E4M3', shape], ...Object.fromEntries(named) }, settings)).get(
      name,
    );
  };
  const each = ['F32', [2]];
  assert.equal((await expertsWith({ _scale: each, _bias: each, _input_scale: each })).scheme, 'fp8');
  assertProblem(await expertsWith({}), /scales are missing/);
  assertUnsupported(await expertsWith({ _scaler: each }), /_scaler"/);
  assertUnsupported(await expertsWith({ _scale: each, _scale_2: each }), /_scale_2"/);

  const square = [2, 8, 8];
  const byRow = { _scale: ['F32', [2, 8, 1]] };
  assert.deepEqual((await expertsWith(byRow, square)).storage.blockShape, [8]);
  assertProblem(await expertsWith({ _scale: ['F32', [2, 8]] }, square), /rows or their columns/);
  assertProblem(await expertsWith(byRow, square, { quant_method: 'fbgemm_fp8' }), /rows or their columns/);
});

test("Model Optimizer's scales are refused where they may be swizzled", async () => {
  const nvfp4 = (rows) =>
    inModule({
      weight: ['U8', [rows, 32]],
      weight_scale: ['F8_E4M3', [rows, 4]],
      weight_scale_2: ['F32', []],
    });
  const header = { quantization_config: '{"quant_algo": "NVFP4"}' };
  assertUnsupported(await weightOf(nvfp4(128), undefined, header), /swizzled/);
  assert.equal((await weightOf(nvfp4(128))).scheme, 'nvfp4');
  assert.equal((await weightOf(nvfp4(16), undefined, header)).scheme, 'nvfp4');
});

test('a config.json that cannot be read is named by the weights that need it', async () => {
  const beside = async (tensors, config) =>
    (
      await listModel(dropped({ 'model.safetensors': checkpoint(tensors), 'config.json': config }), {
        onWarning() {},
      })
    ).tensors.get('p.weight');
  for (const config of ['', `// A comment\n${JSON.stringify({ quantization_config: gptq })}`]) {
    for (const tensors of [GPTQ, { 'p.weight': FP8['p.weight'] }]) {
      const weight = await beside(tensors, config);
      assertProblem(weight, /config\.json.* cannot be read/);
      assert.doesNotMatch(weight.problem.message, /Put the model's/);
    }
    assert.equal((await beside(FP8, config)).scheme, 'fp8');
  }
});
