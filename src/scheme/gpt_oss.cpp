// gpt-oss: MXFP4 experts, whose codes have a dimension of their own for the 16 bytes of each block.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

struct GptOss final : Recogniser {
  using Recogniser::Recogniser;

  bool claims(std::string_view method) const override { return method == "mxfp4"; }

  std::optional<Match> match(const Tensor& codes) const override {
    if (!has_type(codes, {"U8"}) || codes.shape.size() < 2 || codes.shape.back() != 16) return std::nullopt;
    return match_names(codes, {{"_blocks", "_scales"}, {".blocks", ".scales"}});
  }

  Status describe(Draft& draft) const override {
    draft.weight.shape.pop_back();
    TF_CHECK(unpack_columns(draft, 128, 4));
    return set_micro_format(draft, kMxfp4, "gpt-oss");
  }
};

}  // namespace

std::unique_ptr<Recogniser> gpt_oss_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<GptOss>(checkpoint);
}

}  // namespace tensorferry::scheme
