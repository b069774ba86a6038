// ollama: MLX's packing, with companions named after the whole tensor and settings in `__metadata__`.
#include <charconv>

#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

/// 0 if there is none. Text that is not a number gives a size that fits nothing.
uint64_t parse_group_size(std::string_view text) {
  uint64_t size = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), size);
  return parsed.ptr == text.data() + text.size() && (text.empty() || size != 0) ? size : kMaxSize;
}

struct Ollama final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view /*method*/) const override { return false; }

  std::optional<Match> match(const Tensor& codes) const override {
    if (!has_type(codes, {"U32"})) return std::nullopt;
    return match_names(codes, {{".weight", ".weight.scale"}, {"", ".scale"}});
  }

  Status describe(Draft& draft) const override {
    const auto own = [&](const char* key) { return draft.metadata[concat({draft.codes.name, key})]; };
    const Json file_type = draft.metadata["quant_type"];
    const std::string type = to_lower(own(".quant_type").otherwise(file_type).text());
    if (type.empty()) return unsupported({"the file's __metadata__ has no quant_type for it"});
    const bool inherits = equals_ignoring_case(type, file_type.text()) || !file_type;
    const Json group_size = own(".group_size").otherwise(inherits ? draft.metadata["group_size"] : Json());
    // ollama's FP4 and FP8 are other names for its integer types.
    const uint64_t bits = is_one_of(type, {"int4", "fp4", "q4"})   ? 4
                          : is_one_of(type, {"int8", "fp8", "q8"}) ? 8
                                                                   : 0;
    const MlxMode mode{bits != 0 ? "affine" : std::string_view(type), bits,
                       parse_group_size(group_size.text())};
    const std::string_view suffix = draft.match.naming.codes;
    TF_CHECK(set_mlx_mode(draft, mode, concat({suffix, ".bias"}), "ollama"));
    const Tensor* global = draft.find(concat({suffix, ".global_scale"}));
    return global == nullptr ? Status() : add_global_scale(draft, *global);
  }
};

}  // namespace

std::unique_ptr<Recogniser> ollama_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<Ollama>(checkpoint);
}

}  // namespace tensorferry::scheme
