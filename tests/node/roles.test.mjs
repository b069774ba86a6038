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

/** Names as Transformers, the makers' own code and llama.cpp write them, each with its rank. */
const RANKED = {
  embedding: `bert.embeddings.position_embeddings.weight:2 embeddings.token_type_embeddings.weight:2 wpe.weight:2
    tok_embeddings.weight:2 embed.weight:2 backbone.embeddings.weight:2 emb.weight:2 position_embd.weight:2
    encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight:2 token_types.weight:2`,
  lm_head: `cls.predictions.decoder.weight:2 head.weight:2 embed_out.weight:2 transformer.output_layer.weight:2
    model.layers.61.shared_head.head.weight:2`,
  norm: `embeddings.LayerNorm.gamma:1 lm_head.layer_norm.weight:1 word_embeddings_layernorm.weight:1 ln_f.bias:1
    blocks.0.ln0.weight:1 blk.0.time_mix_ln.weight:1 blk.0.ffn_norm_exps.weight:1 blk.0.ssm_norm.weight:2`,
  matmul: `encoder.layer.0.attention.self.query.weight:2 encoder.layer.0.output.dense.weight:2 lm_head.dense.weight:2
    h.0.attn.c_attn.weight:2 encoder.block.0.layer.1.DenseReluDense.wi.weight:2 layers.0.attention.wq.weight:2
    model.layers.0.self_attn.kv_a_proj_with_mqa.weight:2 blk.0.attn_k_b.weight:3 blk.0.ssm_in.weight:2
    blocks.0.att.output.weight:2 blocks.0.att.gate.weight:2 blk.0.time_mix_output.weight:2 blocks.0.att.w1:2
    blocks.0.adaLN_modulation.1.weight:2 time_embed.0.weight:2 conv.in_proj.weight:2 a.weight:2`,
  conv: `backbone.layers.0.mixer.conv1d.weight:3 blk.0.ssm_conv1d.weight:2 patch_embed.proj.weight:4
    unet.conv_in.weight:4`,
  expert:
    'layers.0.ffn.experts.1.w1.weight:2 mlp.switch_mlp.up_proj.weight:3 block_sparse_moe.input_linear.weight:3',
  router: 'layers.0.ffn.gate.weight:2 layers.0.feed_forward.gate.weight:2 mlp.shared_expert_gate.weight:2',
  vision: 'v.blk.0.attn_q.weight:2 v.position_embd.weight:2 vision_tower.layers.0.attention.output.weight:2',
  audio: 'a.blk.0.ffn_up.weight:2',
  projector: 'mm.0.weight:2',
  other: `h.0.attn.bias:4 embeddings.position_ids:2 backbone.layers.0.mixer.A_log:2 blk.0.ssm_a:2
    blocks.0.att.time_mix_k:3 blk.0.time_mix_first.weight:2 blk.0.time_mix_lerp_x.weight:3
    mlp.gate.e_score_correction_bias:1`,
};

test('a name and a rank give the roles of BERT, GPT-2, T5, Mistral, DeepSeek, Mamba and RWKV', async () => {
  const expected = Object.entries(RANKED).flatMap(([role, names]) =>
    names.split(/\s+/).map((entry) => [...entry.split(':'), role]),
  );
  const tensors = expected.map(([name, rank]) => ({
    name,
    dtype: 'F32',
    shape: Array(Number(rank)).fill(2),
  }));
  const model = await openModel(safetensorsFile({ tensors }).bytes());
  assert.deepEqual(
    [...model.tensors].map(([name, { shape, role }]) => [name, `${shape.length}`, role]),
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
