#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

/// The suffix of a tensor that is named like the scales: ".weight_zero_point" for ".weight_scale".
std::string beside_scales(const Draft& draft, const char* last_word) {
  const bool fused = draft.match.naming.codes.empty();
  return concat({fused ? "_" : ".weight_", last_word});
}

}  // namespace

Status unpack_columns(Draft& draft, uint64_t word_bits, uint64_t bits) {
  Shape& shape = draft.weight.shape;
  if (shape.empty() || shape.back() * word_bits % bits != 0) return Draft::misfit(draft.codes);
  shape.back() = shape.back() * word_bits / bits;
  if (!element_count(shape)) return Draft::misfit(draft.codes);
  return {};
}

bool has_row_groups(const Draft& draft, uint64_t size) {
  Shape expected = draft.weight.shape;
  if (expected.empty() || size == 0 || expected.back() % size != 0) return false;
  expected.back() /= size;
  return draft.scales.shape == expected;
}

Status set_micro_format(Draft& draft, const MicroFormat& format, std::string_view packing) {
  if (!has_type(draft.scales, {"U8", format.scale_dtype}) || !has_row_groups(draft, format.group_size))
    return Draft::misfit(draft.scales);
  draft.set_scheme(format.dtype, format.scheme, packing);
  draft.weight.edit().block_shape = {format.group_size};
  if (has_type(draft.scales, {"U8"})) draft.weight.edit().scale_dtype = find_dtype(format.scale_dtype);
  return {};
}

Status set_fp4_pairs(Draft& draft, std::string_view global_suffix, std::string_view packing) {
  if (has_type(draft.codes, {"U8"})) TF_CHECK(unpack_columns(draft, 8, 4));
  if (draft.find(global_suffix) == nullptr && !has_type(draft.scales, {kNvfp4.scale_dtype}))
    return set_micro_format(draft, kMxfp4, packing);
  TF_CHECK(set_micro_format(draft, kNvfp4, packing));
  TF_TRY(global, draft.require(global_suffix));
  return add_global_scale(draft, *global);
}

Status set_mlx_mode(Draft& draft, MlxMode stated, std::string_view biases_suffix, std::string_view packing) {
  for (const MicroFormat* format : {&kMxfp4, &kMxfp8, &kNvfp4}) {
    if (stated.mode != format->scheme) continue;
    if ((stated.bits != 0 && stated.bits != format->bits) ||
        (stated.group_size != 0 && stated.group_size != format->group_size)) {
      return unsupported({Quoted{stated.mode}, " with ", stated.bits, " bits in groups of ",
                          stated.group_size, " is not supported"});
    }
    TF_CHECK(unpack_columns(draft, 32, format->bits));
    return set_micro_format(draft, *format, packing) ? Status() : draft.disagrees(draft.scales);
  }
  const uint64_t bits = stated.bits == 0 ? 4 : stated.bits;
  const uint64_t group_size = stated.group_size == 0 ? 64 : stated.group_size;
  if (stated.mode != "affine" || bits < 2 || bits == 7 || bits > 8)
    return unsupported({"MLX's mode ", Quoted{stated.mode}, " with ", bits, " bits is not supported"});
  if (!unpack_columns(draft, 32, bits) || !has_row_groups(draft, group_size) || !is_real(draft.scales))
    return draft.disagrees(draft.scales);
  draft.set_scheme(concat({"AFFINE", bits}), concat({"int", bits}), packing);
  draft.weight.edit().block_shape = {group_size};
  TF_TRY(biases, draft.require(biases_suffix));
  if (!is_real(*biases) || biases->shape != draft.scales.shape) return Draft::misfit(*biases);
  draft.add_companion(CompanionRole::Biases, *biases);
  return {};
}

Status set_grid(Draft& draft, std::span<const Block> stated) {
  auto block = scale_block(draft.weight.shape, draft.scales.shape, stated);
  if (!block && stated.empty()) return draft.needs_settings("the size of the blocks that share a scale");
  if (!block) return draft.disagrees(draft.scales);
  draft.weight.edit().block_shape = std::move(*block);
  return {};
}

Status add_global_scale(Draft& draft, const Tensor& scale) {
  // Its shape must be the start of the weight's, but for dimensions of 1 at its end.
  std::span<const uint64_t> outer = scale.shape;
  while (!outer.empty() && outer.back() == 1) outer = outer.first(outer.size() - 1);
  const std::span<const uint64_t> shape = draft.weight.shape;
  const bool lines_up = outer.size() < shape.size() && outer.size() + 2 >= shape.size() &&
                        std::ranges::equal(outer, shape.first(outer.size()));
  if (!is_real(scale) || (!outer.empty() && !lines_up)) return Draft::misfit(scale);
  draft.add_companion(CompanionRole::GlobalScale, scale);
  return {};
}

Status check_not_comfyui(const Draft& draft) {
  if (draft.find(".comfy_quant") == nullptr && !draft.metadata["_quantization_metadata"]) return {};
  return unsupported({"of ComfyUI's formats, only FP8 is supported"});
}

Status add_group_index(Draft& draft, const Tensor& index, uint64_t inputs) {
  if (!has_type(index, {"I32", "I64"}) || index.elements() != inputs) return Draft::misfit(index);
  draft.add_companion(CompanionRole::GroupIndex, index);
  return {};
}

Status add_zero_points_and_order(Draft& draft, uint64_t packed_rows) {
  const auto groups = draft.checkpoint.settings.groups_of(draft.match.stem);
  const auto is_expected = [&](const std::string& suffix, bool WeightGroup::* has_it) {
    return draft.find(suffix) != nullptr || (!groups.empty() && std::ranges::all_of(groups, has_it));
  };
  if (const auto suffix = beside_scales(draft, "zero_point"); is_expected(suffix, &WeightGroup::asymmetric)) {
    TF_TRY(zeros, draft.require(suffix));
    Shape expected = draft.scales.shape;
    const bool packed = has_type(*zeros, {"I32"}) && packed_rows > 0 && expected.size() == 2;
    if (packed) expected[0] = divide_up(expected[0], packed_rows);
    if ((!packed && !has_type(*zeros, {"I8"}) && zeros->dtype != draft.weight.dtype) ||
        zeros->shape != expected)
      return Draft::misfit(*zeros);
    draft.add_companion(CompanionRole::ZeroPoints, *zeros);
  }
  if (const auto suffix = beside_scales(draft, "g_idx"); is_expected(suffix, &WeightGroup::reordered)) {
    TF_TRY(index, draft.require(suffix));
    draft.weight.edit().groups_in_order =
        !groups.empty() && std::ranges::none_of(groups, &WeightGroup::reordered);
    return add_group_index(draft, *index, column_count(draft.weight.shape));
  }
  return {};
}

}  // namespace tensorferry::scheme
