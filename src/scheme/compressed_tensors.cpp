// compressed-tensors' `weight_packed`: integers in I32 words, or FP4 pairs. Its FP8 and INT8 are in
// scaled_bytes.cpp.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

Status check_format(std::string_view format) {
  if (is_one_of(format,
                {"", "dense", "int-quantized", "float-quantized", "naive-quantized", "pack-quantized",
                 "mixed-precision", "nvfp4-pack-quantized", "mxfp4-pack-quantized", "mxfp8-quantized"}))
    return {};
  return unsupported({"compressed-tensors' format ", Quoted{format}, " is not supported"});
}

/// The rows and columns in `weight_shape`.
Result<Shape> read_shape(const Draft& draft, const Tensor& stated) {
  TF_TRY(bytes, draft.content(stated));
  Shape shape;
  for (size_t at = 0; at < bytes.size(); at += stated.dtype->block_bytes) {
    const double dimension = stated.dtype->to_double(&bytes[at]);
    shape.push_back(dimension >= 1 && dimension <= kMaxSize ? static_cast<uint64_t>(dimension) : 0);
  }
  if (element_count(shape).value_or(0) == 0 || shape[0] != draft.codes.shape[0]) return Draft::misfit(stated);
  return shape;
}

struct CompressedTensors final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view method) const override {
    return is_one_of(method, {"compressed-tensors", "compressed_tensors", "sparseml"});
  }

  Status check_settings() const override { return check_format(settings["format"].text()); }

  std::optional<Match> match(const Tensor& codes) const override {
    return match_names(codes, {{".weight_packed", ".weight_scale"}});
  }

  Status describe(Draft& draft) const override {
    for (const WeightGroup& group : settings.groups_of(draft.match.stem))
      TF_CHECK(check_format(group.format));
    if (has_type(draft.codes, {"U8"}))
      return set_fp4_pairs(draft, ".weight_global_scale", "compressed-tensors");
    if (!has_type(draft.codes, {"I32"}) || draft.codes.shape.size() != 2) return Draft::misfit(draft.codes);
    TF_TRY(stated_shape, draft.require(".weight_shape"));
    TF_TRY(shape, read_shape(draft, *stated_shape));
    const uint64_t columns = shape[1];
    const bool four_bits = fits(draft, columns, 4);
    if (four_bits == fits(draft, columns, 8))
      return unsupported({"its codes are not known to be of 4 or of 8 bits, the widths that are supported"});
    const uint64_t bits = four_bits ? 4 : 8;
    draft.weight.shape = shape;
    draft.set_scheme(concat({"W", bits, "A16"}), concat({"w", bits, "a16"}), "w4a16");
    draft.add_companion(CompanionRole::Shape, *stated_shape);
    if (!is_real(draft.scales)) return Draft::misfit(draft.scales);

    // The writer's groups divide a row evenly, so the shapes are enough where the settings state nothing.
    std::vector<Block> blocks = settings.blocks_of(draft.match.stem);
    const uint64_t groups = column_count(draft.scales.shape);
    if (blocks.empty() && groups != 0 && columns % groups == 0) blocks.push_back({1, columns / groups});
    TF_CHECK(set_grid(draft, blocks));
    return add_zero_points_and_order(draft, 32 / bits);
  }

  /// Whether both the words of a row and the settings allow codes of this width.
  [[nodiscard]] bool fits(const Draft& draft, uint64_t columns, uint64_t bits) const {
    const auto groups = settings.groups_of(draft.match.stem);
    return divide_up(columns * bits, 32) == draft.codes.shape[1] &&
           (groups.empty() || std::ranges::contains(groups, bits, &WeightGroup::integer_bits));
  }
};

}  // namespace

std::unique_ptr<Recogniser> compressed_tensors_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<CompressedTensors>(checkpoint);
}

}  // namespace tensorferry::scheme
