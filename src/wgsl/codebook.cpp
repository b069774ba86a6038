#include "wgsl/codebook.h"

#include <array>

namespace tensorferry {
namespace {

using Levels = std::array<float, 16>;

/// Asks the CPU's decoder, so that the numbers are written once.
Levels levels_of(const Dtype& dtype) {
  constexpr std::array<uint8_t, 8> kEveryCode{0x01, 0x23, 0x45, 0x67, 0x89, 0xAB, 0xCD, 0xEF};
  Levels levels{};
  dtype.decode(kEveryCode.data(), 0, levels.size(), levels.data());
  return levels;
}

}  // namespace

Bytes codebook_words(const Dtype& dtype) {
  static const Levels nf4 = levels_of(*find_dtype("NF4"));
  static const Levels fp4 = levels_of(*find_dtype("FP4"));
  if (dtype.name == "NF4") return bytes_of(std::span<const float>(nf4));
  if (dtype.name == "FP4") return bytes_of(std::span<const float>(fp4));
  return bytes_of(packed_codebook(dtype.codebook));
}

}  // namespace tensorferry
