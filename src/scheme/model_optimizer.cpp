// NVIDIA Model Optimizer: FP4 pairs, and FP8 in blocks. Its other FP8 and its INT8 are in scaled_bytes.cpp.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

constexpr uint64_t kUsualBlock = 128;

struct ModelOptimizer final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view method) const override { return method.starts_with("modelopt"); }

  Status check_settings() const override {
    const std::string_view stated = algorithm_settings["quant_algo"].text();
    if (is_one_of(to_lower(stated), {"", "mixed_precision", "fp8", "fp8_per_channel_per_token", "fp8_pb_wo",
                                     "mxfp8", "mxfp4", "nvfp4", "nvfp4_awq", "w4a16_mxfp4", "w4a16_nvfp4",
                                     "w4a8_mxfp4_fp8", "w4a8_nvfp4_fp8", "w8a16", "w8a8_sq_per_channel"}))
      return {};
    return unsupported({"Model Optimizer's ", Quoted{stated}, " is not supported"});
  }

  std::optional<Match> match(const Tensor& codes) const override {
    if (has_type(codes, {"U8", "F4"})) {
      return match_names(codes, {{".weight", ".weight_scale"},
                                 {".weight", ".weight_scale_inv"},
                                 {".weight", ".scale"},
                                 {"", "_weight_scale"},
                                 {"", "_scale"},
                                 {"", "_scale_inv"}});
    }
    if (!is_fp8(codes) || codes.shape.size() != 2) return std::nullopt;
    const auto found = match_names(codes, {{".weight", ".weight_scale"}});
    return found && found->scales->shape.size() == 4 ? found : std::nullopt;
  }

  Status describe(Draft& draft) const override {
    if (is_fp8(draft.codes)) return describe_blocks(draft);
    TF_CHECK(check_not_comfyui(draft));
    // The step that may swizzle scales leaves this key in the header and no other trace. It pads them to
    // whole tiles of 128 by 4, so any other shape is in plain order.
    const Shape& scales = draft.scales.shape;
    if (draft.metadata["quantization_config"] && row_count(scales) % 128 == 0 &&
        column_count(scales) % 4 == 0) {
      return unsupported(
          {"Model Optimizer may have swizzled its scales, which is not supported. Export it "
           "without the options for single files, such as `enable_swizzle_layout`"});
    }
    return set_fp4_pairs(draft, concat({draft.match.naming.scales, "_2"}), "modelopt");
  }

  /// The scales have the shape [blocks down, 1, blocks across, 1].
  Status describe_blocks(Draft& draft) const {
    const Shape& scales = draft.scales.shape;
    if (!is_real(draft.scales) || scales[1] != 1 || scales[3] != 1) return Draft::misfit(draft.scales);
    std::vector<Block> blocks = settings.blocks_of(draft.match.stem);
    if (blocks.empty()) blocks.push_back({block_side, block_side});
    auto block = scale_block(draft.weight.shape, {scales[0], scales[2]}, blocks);
    if (!block) return draft.needs_settings("the size of the blocks that share a scale");
    draft.set_scheme(draft.codes.dtype_name(), "fp8", "");
    draft.weight.edit().block_shape = std::move(*block);
    return {};
  }

  /// Older exports copy hf_quant_config.json into config.json, with its own level of nesting.
  Json algorithm_settings = settings["quantization"].otherwise(settings.root());
  uint64_t block_side = algorithm_settings["group_size"].size().value_or(kUsualBlock);
};

}  // namespace

std::unique_ptr<Recogniser> model_optimizer_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<ModelOptimizer>(checkpoint);
}

}  // namespace tensorferry::scheme
