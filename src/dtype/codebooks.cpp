#include "dtype/codebooks.h"

#include <array>

namespace tensorferry {
namespace {

alignas(4) constexpr uint16_t kPacked[] = {
#include "dtype/codebook_data.inc"
};
constexpr std::array<uint16_t, 9> kStarts = {0, 256, 768, 1792, 3840, 4096, 4608, 4616, 4616};
static_assert(std::size(kPacked) == kStarts.back());

}  // namespace

std::span<const uint16_t> packed_codebook(Codebook codebook) {
  const auto index = static_cast<size_t>(codebook);
  return std::span(kPacked).subspan(kStarts[index], kStarts[index + 1] - kStarts[index]);
}

}  // namespace tensorferry
