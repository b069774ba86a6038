#pragma once

#include <array>

#include "dtype/dtype.h"

namespace tensorferry {

using Levels = std::array<float, 16>;

/// What each code of NF4 or FP4 stands for. It asks the decoder, so that the numbers are written once.
inline Levels levels_of(const Dtype& dtype) {
  // These types put the first code in the high nibble.
  constexpr std::array<uint8_t, 8> kEveryCode{0x01, 0x23, 0x45, 0x67, 0x89, 0xAB, 0xCD, 0xEF};
  Levels levels{};
  dtype.decode(kEveryCode.data(), 0, levels.size(), levels.data());
  return levels;
}

}  // namespace tensorferry
