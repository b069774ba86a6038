// bitsandbytes: NF4 and FP4, which describe themselves in a tensor of JSON, and LLM.int8().
#include <cmath>

#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

/// The parts of a 4-bit weight are named after the whole tensor.
std::string part_suffix(const Draft& draft, std::string_view part) {
  return concat({draft.match.naming.codes, ".", part});
}

Status add_floats(Draft& draft, CompanionRole role, const char* name, uint64_t count) {
  TF_TRY(part, draft.require(part_suffix(draft, name)));
  if (!is_real(*part) || part->elements() != count) return Draft::misfit(*part);
  draft.add_companion(role, *part);
  return {};
}

Status describe_int8(Draft& draft) {
  const auto& shape = draft.codes.shape;
  if (!has_type(draft.codes, {"I8"}) || shape.size() != 2) return Draft::misfit(draft.codes);
  if (!is_real(draft.scales) || draft.scales.elements() != shape[0]) return Draft::misfit(draft.scales);
  if (const Tensor* format = draft.find(".weight_format")) {
    TF_TRY(order, draft.content(*format));
    if (order[0] != 0)
      return unsupported({"bitsandbytes' tiled orders of INT8 are not supported, only rows"});
    draft.absorb(*format);
  }
  draft.set_scheme("I8", "int8", "bitsandbytes");
  if (shape[1] != 0) draft.weight.edit().block_shape = {shape[1]};
  return {};
}

/// Scales that are quantized to a byte each, in blocks of their own.
Status add_nested_scales(Draft& draft, Json state, const Tensor& state_tensor) {
  Details& details = draft.weight.edit();
  details.nested_block_size = state["nested_blocksize"].size().value_or(0);
  details.nested_offset = static_cast<float>(state["nested_offset"].number().value_or(NAN));
  if (details.nested_block_size == 0 || !std::isfinite(details.nested_offset) ||
      state["nested_dtype"].text() != "float32")
    return Draft::misfit(state_tensor);
  TF_CHECK(add_floats(draft, CompanionRole::NestedTable, "nested_quant_map", 256));
  return add_floats(draft, CompanionRole::NestedScales, "nested_absmax",
                    divide_up(draft.scales.elements(), details.nested_block_size));
}

/// The codes are one column of bytes, which the writer may have viewed as any other type.
Status describe_four_bits(Draft& draft) {
  const bool fp4 = draft.find(part_suffix(draft, "quant_state.bitsandbytes__fp4")) != nullptr;
  const char* type = fp4 ? "fp4" : "nf4";
  TF_TRY(state_tensor, draft.require(part_suffix(draft, concat({"quant_state.bitsandbytes__", type}))));
  TF_TRY(text, draft.content(*state_tensor));
  const auto document = JsonDocument::parse(std::string(as_text(text)));
  const Json state = document ? (*document)->root() : Json();
  const auto shape = state["shape"].shape();
  const uint64_t block_size = state["blocksize"].size().value_or(0);
  if (!shape || block_size == 0 || state["quant_type"].text() != type) return Draft::misfit(*state_tensor);
  draft.absorb(*state_tensor);

  const uint64_t count = element_count(*shape).value_or(0);
  if (draft.codes.size != divide_up(count, 2) || column_count(draft.codes.shape) != 1)
    return Draft::misfit(draft.codes);
  if (draft.scales.elements() != divide_up(count, block_size)) return Draft::misfit(draft.scales);
  draft.weight.shape = *shape;
  draft.set_scheme(type, type, "bitsandbytes");
  draft.weight.edit().block_shape = {block_size};
  if (draft.find(part_suffix(draft, "quant_map")) != nullptr)
    TF_CHECK(add_floats(draft, CompanionRole::CodeTable, "quant_map", 16));
  if (has_type(draft.scales, {"U8"})) return add_nested_scales(draft, state, *state_tensor);
  return is_real(draft.scales) && !state["nested_blocksize"] ? Status() : Draft::misfit(draft.scales);
}

struct Bitsandbytes final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view method) const override { return method.starts_with("bitsandbytes"); }

  std::optional<Match> match(const Tensor& codes) const override {
    return match_names(codes, {{".weight", ".weight.absmax"}, {"", ".absmax"}, {".weight", ".SCB"}});
  }

  Status describe(Draft& draft) const override {
    return draft.scales.name.ends_with(".SCB") ? describe_int8(draft) : describe_four_bits(draft);
  }
};

}  // namespace

std::unique_ptr<Recogniser> bitsandbytes_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<Bitsandbytes>(checkpoint);
}

}  // namespace tensorferry::scheme
