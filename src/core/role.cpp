#include "core/role.h"

#include "core/text.h"

namespace tensorferry {

const char* infer_role(std::string_view tensor_name) {
  const std::string lower = to_lower(tensor_name);
  const std::string_view name = lower;
  const auto contains = [&](Words words) { return contains_any(name, words); };
  const std::string_view module = name.ends_with(".weight") ? name.substr(0, name.size() - 7) : "";
  const auto weight_of = [&](Words words) { return ends_with_any(module, words); };
  const bool in_model = name.starts_with("model.");
  const std::string_view path = name.substr(in_model ? 6 : 0);
  const std::string_view tower = path.substr(0, path.find('.'));
  const auto in_tower = [&](Words anywhere, Words top_level_only) {
    return is_one_of(tower, anywhere) || (!in_model && is_one_of(tower, top_level_only));
  };

  if (contains({"word_embeddings", "embed_tokens.weight", "embed_tokens_per_layer.weight",
                "token_embd.weight", "token_embedding.weight", "position_embedding.weight", "shared.weight",
                "wte.weight"})) {
    return "embedding";
  }
  if (contains({"lm_head"}) || (weight_of({"output"}) && !contains({"attn_"}))) return "lm_head";
  if (in_tower({"multi_modal_projector", "mm_projector", "embed_vision"}, {})) return "projector";
  if (in_tower({"vision_tower", "vision_model", "visual", "vision", "image"},
               {"vision_encoder", "image_encoder", "image_tower"})) {
    return "vision";
  }
  if (in_tower({"audio_tower", "audio_model", "audio"}, {"audio_encoder"})) return "audio";
  if (contains({"ffn_gate_inp"})) return "router";
  if (contains({"shared_expert", "expert.", "expert_", "experts.", "experts_"}) ||
      (contains({"ffn_"}) && contains({"_exps", "_shexp"}))) {
    return "expert";
  }
  if (contains({"router", "moe.gate"}) || weight_of({"mlp.gate"})) return "router";
  if (name.ends_with("in_proj_weight") || weight_of({"proj",
                                                     "projection",
                                                     "q",
                                                     "k",
                                                     "v",
                                                     "wo",
                                                     "w1",
                                                     "w2",
                                                     "w3",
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
                                                     "ffn_gate_up",
                                                     "in_proj_a",
                                                     "in_proj_b",
                                                     "in_proj_z",
                                                     "proj_in",
                                                     "proj_out",
                                                     "to_out.0",
                                                     "to_add_out",
                                                     "net.0",
                                                     "net.2",
                                                     "selfattention.o",
                                                     "context_embedder"})) {
    return "matmul";
  }
  if (contains({"norm", "ln_"})) return "norm";
  const bool in_diffusion_model =
      starts_with_any(name, {"transformer.", "mmdit.", "unet.", "vae.", "diffusion_model.",
                             "model.diffusion_model.", "text_encoder"});
  return in_diffusion_model && ends_with_any(name, {".weight", "_weight"}) ? "matmul" : "other";
}

bool is_matrix_role(std::string_view role) {
  return is_one_of(role, {"matmul", "embedding", "lm_head", "router", "expert"});
}

}  // namespace tensorferry
