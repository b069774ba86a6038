// One FP8 or INT8 code a byte, times a scale: the layout that DeepSeek, compressed-tensors, Model Optimizer,
// FBGEMM, Mistral and ComfyUI share, each under its own names. DeepSeek-V4's MXFP4 looks the same at first.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

struct ScaledBytes final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view method) const override {
    return is_one_of(method, {"fp8", "mxfp8", "fbgemm_fp8", "w8a8_fp8", "w8a8_int8", "blockwise_int8"});
  }

  std::optional<Match> match(const Tensor& codes) const override {
    if (!is_fp8(codes) && !has_type(codes, {"I8"})) return std::nullopt;
    return match_names(codes, {{".weight", ".weight_scale_inv"},
                               {".weight", ".weight_scale"},
                               {".weight", ".scale_weight"},
                               {".weight", ".qscale_weight"},
                               {".weight", ".scale"},
                               // Fused experts, and other parameters that are not called "weight".
                               {"", "_scale_inv"},
                               {"", "_scale"},
                               {"", "_weight_scale"}});
  }

  Status describe(Draft& draft) const override {
    const bool integers = !is_fp8(draft.codes);
    const bool powers_of_two = has_type(draft.scales, {"U8", "F8_E8M0"});
    if (integers || powers_of_two) TF_CHECK(check_not_comfyui(draft));
    if (!powers_of_two && !is_real(draft.scales)) return Draft::misfit(draft.scales);
    if (integers && holds_fp4_pairs(draft, powers_of_two)) return describe_fp4_pairs(draft);
    if (powers_of_two && has_type(draft.codes, {kMxfp8.dtype}) && has_row_groups(draft, kMxfp8.group_size))
      return set_micro_format(draft, kMxfp8, "");

    draft.set_scheme(draft.codes.dtype_name(), integers ? "int8" : "fp8", "");
    if (has_type(draft.scales, {"U8"})) {
      if (integers || !claims(settings.method())) return Draft::misfit(draft.scales);
      draft.weight.edit().scale_dtype = find_dtype("F8_E8M0");
    }
    TF_CHECK(check_orientation(draft));
    TF_CHECK(set_grid(draft, settings.blocks_of(draft.match.stem)));
    return add_zero_points_and_order(draft, 0);
  }

  /// As Transformers reads it, I8 in an FP8 model is pairs of FP4, with a scale for each 16 bytes.
  [[nodiscard]] bool holds_fp4_pairs(const Draft& draft, bool powers_of_two) const {
    const auto groups = settings.groups_of(draft.match.stem);
    if (std::ranges::any_of(groups, &WeightGroup::integer_bits)) return false;
    return has_row_groups(draft, 16) && (powers_of_two || settings.method() == "fp8");
  }

  static Status describe_fp4_pairs(Draft& draft) {
    TF_CHECK(unpack_columns(draft, 8, 4));
    if (!is_real(draft.scales)) return set_micro_format(draft, kMxfp4, "");
    draft.set_scheme(kMxfp4.dtype, kMxfp4.scheme, "");
    draft.weight.edit().block_shape = {kMxfp4.group_size};
    return {};
  }

  /// Fused experts are [expert, out, in] in some models and [expert, in, out] in others. Where they are
  /// square, only the shape of the scales says which side those follow, and FBGEMM's does not say it truly.
  [[nodiscard]] Status check_orientation(const Draft& draft) const {
    const Shape& shape = draft.weight.shape;
    const bool square_experts = draft.match.naming.codes.empty() && shape.size() == 3 && shape[1] == shape[2];
    const Shape& scales = draft.scales.shape;
    const bool seems_by_row = square_experts && scales.size() >= 2 && scales[1] == shape[1] && shape[1] > 1;
    if (!seems_by_row || (scales.size() == 3 && settings.method() != "fbgemm_fp8")) return {};
    return unsupported({"its experts are square, so whether ", Quoted{draft.scales.name},
                        " follows their rows or their columns is not known"});
  }
};

}  // namespace

std::unique_ptr<Recogniser> scaled_bytes_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<ScaledBytes>(checkpoint);
}

}  // namespace tensorferry::scheme
