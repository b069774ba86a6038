#include "dtype/codebooks.h"

#include <array>
#include <numeric>

namespace tensorferry {
namespace {

constexpr uint16_t kDifferences[] = {
#include "dtype/codebook_data.inc"
};
constexpr std::array<uint16_t, 9> kStarts = {0, 256, 768, 1792, 3840, 4096, 4608, 4616, 4616};
static_assert(std::size(kDifferences) == kStarts.back());

}  // namespace

std::span<const uint16_t> packed_codebook(Codebook codebook) {
  alignas(4) static uint16_t entries[kStarts.back()];
  [[maybe_unused]] static const auto* const filled =
      std::partial_sum(std::begin(kDifferences), std::end(kDifferences), entries);
  const auto index = static_cast<size_t>(codebook);
  return std::span(entries).subspan(kStarts[index], kStarts[index + 1] - kStarts[index]);
}

}  // namespace tensorferry
