// All that differs between a GGUF file and a Hugging Face folder: names, settings and the tokenizer.
// Types and quantization schemes do not appear here, or anywhere in this example.
import { Tokenizer } from '@huggingface/tokenizers';

const GGUF_CONTROL_TOKEN = 3;

function requireSupport(isSupported) {
  if (!isSupported) throw new Error('This example runs plain Llama models, such as SmolLM2.');
}

/** GGUF holds a vocabulary and its merges, and only names the way to split text. This is SmolLM's. */
function ggufTokenizer(get) {
  requireSupport(get('pre') === 'smollm');
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, use_regex: true };
  const types = get('token_type');
  const tokens = get('tokens').map((content, id) => ({
    content,
    id,
    special: types[id] === GGUF_CONTROL_TOKEN,
  }));
  const vocab = Object.fromEntries(tokens.map(({ content, id }) => [content, id]));
  const definition = {
    added_tokens: tokens.filter(({ special }) => special),
    normalizer: null,
    pre_tokenizer: {
      type: 'Sequence',
      pretokenizers: [{ type: 'Digits', individual_digits: true }, byteLevel],
    },
    model: { type: 'BPE', vocab, merges: get('merges') },
    post_processor: null,
    decoder: byteLevel,
  };
  return new Tokenizer(definition, {});
}

function describeGGUF({ metadata }) {
  requireSupport(metadata.get('general.architecture') === 'llama');
  return {
    tokenizer: ggufTokenizer((key) => metadata.get(`tokenizer.ggml.${key}`)),
    endTokens: [metadata.get('tokenizer.ggml.eos_token_id')],
    layerCount: metadata.get('llama.block_count'),
    width: metadata.get('llama.embedding_length'),
    heads: metadata.get('llama.attention.head_count'),
    keyHeads: metadata.get('llama.attention.head_count_kv'),
    epsilon: metadata.get('llama.attention.layer_norm_rms_epsilon'),
    ropeBase: metadata.get('llama.rope.freq_base'),
    // GGUF permutes the rows of q and k, so that the two elements that rotate together are neighbours.
    rotatesNeighbours: true,
    names: { embedding: 'token_embd', norm: 'output_norm', output: 'output' },
    layerPrefix: 'blk',
    layerNames: {
      attentionNorm: 'attn_norm',
      q: 'attn_q',
      k: 'attn_k',
      v: 'attn_v',
      attentionOutput: 'attn_output',
      feedForwardNorm: 'ffn_norm',
      gate: 'ffn_gate',
      up: 'ffn_up',
      down: 'ffn_down',
    },
  };
}

async function describeFolder(model) {
  const readJson = async (name) => JSON.parse(new TextDecoder().decode(await model.readFile(name)));
  const config = model.config ?? (await readJson('config.json'));
  requireSupport(config.model_type === 'llama' && !config.rope_scaling && !config.attention_bias);
  return {
    tokenizer: new Tokenizer(await readJson('tokenizer.json'), {}),
    endTokens: [config.eos_token_id].flat(),
    layerCount: config.num_hidden_layers,
    width: config.hidden_size,
    heads: config.num_attention_heads,
    keyHeads: config.num_key_value_heads,
    epsilon: config.rms_norm_eps,
    ropeBase: config.rope_theta ?? config.rope_parameters.rope_theta,
    rotatesNeighbours: false,
    names: { embedding: 'model.embed_tokens', norm: 'model.norm', output: 'lm_head' },
    layerPrefix: 'model.layers',
    layerNames: {
      attentionNorm: 'input_layernorm',
      q: 'self_attn.q_proj',
      k: 'self_attn.k_proj',
      v: 'self_attn.v_proj',
      attentionOutput: 'self_attn.o_proj',
      feedForwardNorm: 'post_attention_layernorm',
      gate: 'mlp.gate_proj',
      up: 'mlp.up_proj',
      down: 'mlp.down_proj',
    },
  };
}

/** A model's tokenizer, its sizes, and the names of its tensors by what they do. */
export async function describeCheckpoint(model) {
  const { names, layerPrefix, layerNames, layerCount, ...settings } =
    model.format === 'gguf' ? describeGGUF(model) : await describeFolder(model);
  const fullNames = (short, prefix = '') =>
    Object.fromEntries(Object.entries(short).map(([role, name]) => [role, `${prefix}${name}.weight`]));
  return {
    ...settings,
    ...fullNames(names),
    headSize: settings.width / settings.heads,
    layers: Array.from({ length: layerCount }, (_, i) => fullNames(layerNames, `${layerPrefix}.${i}.`)),
  };
}
