// Roles inferred from names, and what the predicates make of them. tests/browser/routing.test.mjs has the full table.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  getQ4KOutputDtype,
  getWeightLayout,
  init,
  isPackedQ4K,
  isW4A16FusedEligible,
  openModel,
  shouldUseFusedQ4K,
} from 'tensorferry';
import { safetensorsFile } from '../support/writers.mjs';

await init();

const NAMES = {
  embedding:
    'token_embd.weight model.embed_tokens.weight transformer.wte.weight bert.word_embeddings.weight shared.weight',
  lm_head: 'output.weight LM_HEAD.weight',
  projector: 'model.multi_modal_projector.linear_1.weight embed_vision.proj.weight',
  vision: 'model.visual.blocks.0.proj.weight vision_encoder.norm.weight',
  audio: 'model.audio_tower.fc1.weight audio_encoder.conv.weight',
  expert:
    'mlp.experts.3.up_proj.weight mlp.shared_expert.w1.weight blk.0.ffn_up_exps.weight blk.0.ffn_gate_shexp.weight',
  router: 'mlp.router.weight block_sparse_moe.gate.weight blk.0.ffn_gate_inp.weight layers.0.mlp.gate.weight',
  matmul:
    'blk.0.attn_q.weight blk.0.attn_qkv.weight blk.0.attn_output.weight mlp.gate_proj.weight attn.in_proj_weight unet.conv_in.weight model.vision_encoder.fc1.weight',
  norm: 'output_norm.weight blk.0.attn_q_norm.weight transformer.h.0.ln_1.weight',
  other: 'blk.0.attn_q.bias rope_freqs.weight conv1.weight',
};

test('a name gives a role', async () => {
  const expected = Object.entries(NAMES).flatMap(([role, names]) =>
    names.split(' ').map((name) => [name, role]),
  );
  const model = await openModel(
    safetensorsFile({ tensors: expected.map(([name]) => ({ name, dtype: 'F32', shape: [1] })) }).bytes(),
  );
  assert.deepEqual(
    [...model.tensors].map(([name, { role }]) => [name, role]),
    expected,
  );
  model.close();
});

const matrix = { dtype: 'Q4_K', shape: [4, 300], name: 'up_proj.weight' };
const config = {
  gpuCapabilities: { hasF16: true, hasSubgroups: true },
  keepF32Weights: false,
  useFusedQ4K: true,
  q4kLayout: 'col',
};
const answers = (location, config) =>
  [shouldUseFusedQ4K, getQ4KOutputDtype, getWeightLayout].map((ask) => ask(location, config));

test('predicates infer a missing role, and a stated one wins', () => {
  assert.deepEqual(answers(matrix, config), [true, 'f16', 'column']);
  assert.deepEqual(answers({ ...matrix, role: 'norm' }, config), [false, 'f32', 'row']);
});

test("capabilities are the device's unless given, and absent without either", () => {
  const device = { features: new Set(['shader-f16', 'subgroups']), limits: {} };
  assert.deepEqual(answers(matrix, { ...config, gpuCapabilities: null, device }), [true, 'f16', 'column']);
  assert.deepEqual(answers(matrix, { ...config, gpuCapabilities: {}, device }), [false, 'f32', 'column']);
  assert.deepEqual(answers(matrix, null), [false, 'f32', 'row']);
  assert.equal(isW4A16FusedEligible(matrix, null), false);
});

test('only a matrix whose size is short of padded rows is packed', () => {
  assert.deepEqual(
    [720, 1152, undefined].map((size) => isPackedQ4K({ ...matrix, size })),
    [true, false, false],
  );
  assert.equal(isPackedQ4K({ dtype: 'Q4_K', shape: [1200], size: 576 }), false);
});
