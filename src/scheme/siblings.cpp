#include "scheme/siblings.h"

#include "scheme/recogniser.h"

namespace tensorferry::scheme {
namespace {

using namespace std::string_view_literals;

/// Two tensors that together mark a method, as the suffixes of a module's name.
struct Signature {
  std::string_view codes;
  const char* sibling;
  const char* method;
};

constexpr Signature kForeign[] = {
    {".B", ".s", "Marlin"},
    {".B_24", ".B_meta", "sparse Marlin"},
    {".weight_packed", ".scale_packed", "sparse Marlin"},
    {".B", ".s_channel", "QQQ"},
    {".W_q", ".scale", "HQQ"},
    {".weight._data._data", ".weight._scale", "quanto"},
    {".weight._data", ".weight._scale", "quanto"},
    {"._weight_qdata", "._weight_scale", "torchao"},
    {"._weight_qdata", "._weight_scale_and_zero", "torchao"},
    {".q_weight", ".q_groups", "EXL2"},
    {".trellis", ".suh", "EXL3"},
    {".trellis", ".su", "EXL3"},
    {".qweight", ".wscales", "Nunchaku (SVDQuant)"},
    {".qweight", ".scaled_zeros", "AWQ's GEMV"},
    {".compressed", ".bitmask", "the sparse bitmask format"},
    {".codes", ".codebooks", "AQLM"},
};

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool is_narrow(const Tensor& tensor) { return tensor.dtype->block_bytes <= tensor.dtype->block_size; }
bool is_packed_name(std::string_view name) { return ends_with_any(name, {".qweight", ".weight_packed"}); }

}  // namespace

bool may_hold_codes(const Tensor& tensor) {
  if (tensor.dtype == nullptr || tensor.has_problem() || tensor.shape.empty()) return false;
  if (tensor.dtype->kind == DtypeKind::Float && !is_narrow(tensor)) {
    // bitsandbytes and HQQ can view their bytes as floats, and sparse formats keep floats.
    return tensor.shape.size() == 2 && (tensor.shape[1] == 1 || tensor.name.ends_with(".W_q"sv) ||
                                        tensor.name.ends_with(".compressed"sv));
  }
  return !has_type(tensor, {"BOOL", "F64", "C64", "I64", "U64"}) || is_packed_name(tensor.name);
}

Suspicion suspicion_of(const Tensor& tensor, bool unknown_method) {
  const std::string word = to_lower(last_word(tensor.name));
  // Companions, masks and tables of indices.
  if (contains_any(word,
                   {"scale", "zero", "absmax", "bias", "mask", "idx", "index", "perm", "shape", "meta"}) ||
      ends_with_any(word, {"ids", "eid", "_map"}) || tensor.name.contains(".quant_state."))
    return Suspicion::None;
  if (is_packed_name(tensor.name)) return Suspicion::Certain;
  const bool like_a_weight = contains_any(word, {"weight", "proj", "code", "data", "packed", "blocks"});
  if (tensor.shape.size() < 2)
    return like_a_weight && !is_fp8(tensor) && !is_real(tensor) ? Suspicion::WithScales : Suspicion::None;
  if (is_real(tensor)) return word == "weight" ? Suspicion::WithScales : Suspicion::None;
  // Whole models are cast to FP8 without scales, but no writer does that to stacked experts.
  if (is_narrow(tensor) && tensor.shape.size() > 2 && tensor.name.contains("experts"))
    return Suspicion::Certain;
  // Only MLX and ollama have matrices of U32, and those are always packed.
  if (like_a_weight && has_type(tensor, {"U32"})) return Suspicion::Certain;
  if (has_type(tensor, {"U8"}) && word.ends_with("blocks") && tensor.shape.back() == 16)
    return Suspicion::Certain;
  return like_a_weight || is_narrow(tensor) || unknown_method ? Suspicion::WithSettings
                                                              : Suspicion::WithScales;
}

std::string_view stem_of(const Tensor& tensor) {
  const std::string_view name = tensor.name;
  // A parameter of a model that was cast to FP8 may share its module with a learned "scale" of another job.
  if (is_fp8(tensor) && !last_word(name).contains("weight") && !name.ends_with("data")) return name;
  return name.substr(0, name.rfind('.'));
}

std::string weight_name(const Tensor& codes) {
  const std::string_view name = codes.name;
  const auto without = [name](std::string_view suffix) {
    return name.substr(0, name.size() - suffix.size());
  };
  for (const Signature& signature : kForeign) {
    if (name.ends_with(signature.codes)) return concat({without(signature.codes), ".weight"});
  }
  return std::string(ends_with_any(name, {"_blocks", ".blocks"}) ? without("_blocks") : name);
}

const char* foreign_method(const TensorTable& table, const Tensor& codes) {
  const std::string_view name = codes.name;
  for (const auto& [suffix, sibling, method] : kForeign) {
    if (name.ends_with(suffix) && table.find(name.substr(0, name.size() - suffix.size()), sibling) != nullptr)
      return method;
  }
  return nullptr;
}

bool is_harmless(std::string_view rest) {
  if (contains_any(to_lower(rest), {"rotat", "hadamard", "transform", "svd"})) return false;
  if (rest.starts_with("weight.")) return rest.starts_with("weight.input_");
  if (starts_with_any(rest, {"input", "output", "act", "k_", "v_", "q_scale", "kv_", "prob_"})) return true;
  if (rest.contains('.')) return !rest.contains("scale") || rest.contains("norm");
  if (rest.starts_with("bias_") ||
      (rest.ends_with("_bias") && !contains_any(rest, {"weight", "scale", "quant"})))
    return true;
  return is_one_of(rest, {"bias", "tid2eid", "weight_shape", "pre_quant_scale", "smooth_scale", "scale_input",
                          "qscale_act", "weight_amax", "comfy_quant"});
}

bool looks_like_scales(std::string_view rest) {
  const bool of_another_module = rest.contains('.') && !rest.starts_with("weight");
  return !of_another_module && contains_any(to_lower(rest), {"scale", "zero", "absmax", "quant", "codebook",
                                                             "biases", "scb", "weight_format"});
}

}  // namespace tensorferry::scheme
