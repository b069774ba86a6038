#include "tensor/role.h"

#include "core/text.h"

namespace tensorferry {
namespace {

using enum Role;

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Removes the last part of a dotted path, and returns it.
std::string_view pop_part(std::string_view& path) {
  const size_t dot = path.rfind('.');
  const std::string_view part = path.substr(dot + 1);
  path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  return part;
}

/// A lower-case name, taken apart. In `model.layers.3.mlp.gate.weight` the module is `gate` and its parent
/// `mlp`. A bare parameter, such as `mixer.a_log`, is its own module.
struct Name {
  explicit Name(std::string_view lower) : whole(lower) {
    std::string_view path = lower;
    module = pop_part(path);
    is_weight = is_one_of(module, {"weight", "kernel"});
    if (is_weight || is_one_of(module, {"bias", "gamma", "beta", "scale"})) module = pop_part(path);
    for (; is_number(module); module = pop_part(path)) in_sequence = true;
    parent = pop_part(path);
    in_layer = is_number(parent);
    while (!in_layer && !path.empty()) in_layer = is_number(pop_part(path));
  }

  std::string_view whole;
  std::string_view module;
  std::string_view parent;
  bool is_weight = false;
  bool in_sequence = false;  ///< The module is a numbered member of a list, as in `to_out.0.weight`.
  bool in_layer = false;     ///< Something above the module is numbered.
};

/// The part of a multimodal model, whose role all of its tensors take. `v`, `a` and `mm` are GGUF's.
std::optional<Role> tower_of(std::string_view name) {
  const bool in_model = name.starts_with("model.");
  const std::string_view path = name.substr(in_model ? 6 : 0);
  const std::string_view tower = path.substr(0, path.find('.'));
  if (is_one_of(tower, {"multi_modal_projector", "mm_projector", "embed_vision", "embed_audio",
                        "vision_language_adapter"}))
    return Projector;
  if (is_one_of(tower, {"vision_tower", "vision_model", "visual", "vision", "image"})) return Vision;
  if (is_one_of(tower, {"audio_tower", "audio_model", "audio"})) return Audio;
  if (in_model || is_one_of(path.substr(tower.size()), {"", ".weight", ".bias"})) return std::nullopt;
  if (is_one_of(tower, {"mm", "resampler"})) return Projector;
  if (is_one_of(tower, {"v", "vision_encoder", "image_encoder", "image_tower"})) return Vision;
  if (is_one_of(tower, {"a", "audio_encoder"})) return Audio;
  return std::nullopt;
}

/// `ln`, `ln1`, `ln_f`, `time_mix_ln`, or anything with `norm`; not `adaln_modulation`.
bool is_norm(std::string_view module) {
  return module.contains("norm") || module.ends_with("_ln") || module.contains("_ln_") ||
         (module.starts_with("ln") &&
          (module.size() == 2 || module[2] == '_' || is_number(module.substr(2))));
}

/// Tables of tokens and positions whose names leave no doubt, whatever their rank and tower.
bool is_named_embedding(const Name& name) {
  return name.is_weight &&
         (name.module == "shared" ||
          ends_with_any(name.module, {"word_embeddings", "embed_tokens", "embed_tokens_per_layer",
                                      "token_embd", "token_embedding", "position_embedding", "wte"}));
}

/// Other tables that are looked up by row, T5's biases for relative positions among them.
bool is_lookup_table(const Name& name) {
  return !name.in_sequence &&
         (ends_with_any(name.module, {"embeddings", "embedding", "embed", "embd", "emb", "attn_rel_b"}) ||
          is_one_of(name.module,
                    {"wpe", "embed_in", "embed_positions", "token_types", "relative_attention_bias"}));
}

bool is_lm_head(const Name& name) {
  if (name.whole.contains("lm_head")) return name.module != "dense";
  if (!name.is_weight) return false;
  if (is_one_of(name.parent, {"predictions", ""}) && name.module == "decoder") return !name.in_sequence;

  if (name.parent == "shared_head") return name.module == "head";
  return name.module == "shared_head_head" ||
         (!name.in_layer && !name.in_sequence && name.parent != "cls" &&
          is_one_of(name.module,
                    {"output", "output_layer", "head", "embed_out", "unembed", "vocab_projector"}));
}

bool is_expert(std::string_view name) {
  return contains_any(name, {"experts.", "experts_", "expert.", "expert_", "shared_expert", "switch_mlp."}) ||
         (name.contains("ffn_") && contains_any(name, {"_exps", "_shexp", "_chexps"}));
}

/// Modules that are matrices even where a location gives a flat shape.
bool is_named_matrix(const Name& name) {
  if (name.module == "in_proj_weight") return true;
  if (!name.is_weight) return false;
  if (name.in_sequence) return is_one_of(name.module, {"to_out", "net"});
  return (name.module == "o" && name.parent == "selfattention") ||
         is_one_of(name.module, {"q", "k", "v", "wq", "wk", "wv", "wo", "w1", "w2", "w3"}) ||
         ends_with_any(name.module, {"proj",
                                     "projection",
                                     "_q",
                                     "_k",
                                     "_v",
                                     "qkv",
                                     "attn_k_b",
                                     "attn_v_b",
                                     "wi_0",
                                     "wi_1",
                                     "fc1",
                                     "fc2",
                                     "linear",
                                     "linear1",
                                     "linear2",
                                     "linear_1",
                                     "linear_2",
                                     "attn_output",
                                     "ffn_gate",
                                     "ffn_up",
                                     "ffn_down",
                                     "gate_up",
                                     "in_proj_a",
                                     "in_proj_b",
                                     "in_proj_z",
                                     "proj_in",
                                     "proj_out",
                                     "add_out",
                                     "context_embedder"});
}

/// RWKV keeps vectors of decays and mixing weights in shapes such as `[1, 1, n]`, and low-rank factors, whose
/// names end in 1 or 2, as bare parameters.
std::optional<Role> rwkv_role(const Name& name, size_t rank) {
  const bool in_gguf = starts_with_any(name.module, {"time_mix_", "channel_mix_"});
  if (!in_gguf && (name.is_weight || !is_one_of(name.parent, {"att", "attention"}))) return std::nullopt;
  const bool is_factor = ends_with_any(name.module, {"1", "2"});
  const bool is_linear =
      name.is_weight &&
      ends_with_any(name.module, {"mix_key", "mix_value", "mix_receptance", "mix_gate", "mix_output"});
  if (rank >= 2 && (is_factor || is_linear)) return Matmul;
  return in_gguf ? std::optional(Other) : std::nullopt;
}

}  // namespace

Role infer_role(std::string_view tensor_name, size_t rank) {
  const std::string lower = to_lower(tensor_name);
  const Name name(lower);
  if (is_named_embedding(name)) return Embedding;
  if (const auto tower = tower_of(lower)) return *tower;
  if (is_norm(name.module)) return Norm;
  if (is_lm_head(name)) return LmHead;
  if (contains_any(name.module, {"ffn_gate_inp", "shared_expert_gate"})) return Router;
  if (is_expert(lower)) return Expert;
  if (lower.contains("router") ||
      (name.module == "gate" && (name.parent.ends_with("moe") ||
                                 (name.is_weight && is_one_of(name.parent, {"mlp", "ffn", "feed_forward"})))))
    return Router;
  if (const auto role = rwkv_role(name, rank)) return *role;

  if (name.is_weight && (rank > 3 || (rank > 1 && name.module.contains("conv")))) return Conv;
  if (is_named_matrix(name)) return rank == 3 && lower.contains("moe") ? Expert : Matmul;
  if (rank == 2 && is_lookup_table(name)) return Embedding;
  if (name.is_weight && rank > 1) return rank == 2 ? Matmul : Conv;
  if (is_norm(name.parent)) return Norm;
  const bool in_diffusion_model =
      starts_with_any(lower, {"transformer.", "mmdit.", "unet.", "vae.", "diffusion_model.",
                              "model.diffusion_model.", "text_encoder"});
  return in_diffusion_model && ends_with_any(lower, {".weight", "_weight"}) ? Matmul : Other;
}

}  // namespace tensorferry
