// IEEE half floats and bfloat16, to and from f32. Widening is exact; narrowing rounds to nearest even.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tensorferry {

[[gnu::always_inline]] inline float half_to_float(uint32_t half) {
  const uint32_t sign = (half & 0x8000) << 16;
  const uint32_t magnitude = half & 0x7FFF;
  if (magnitude - 0x0400 < 0x7800) [[likely]] {
    return std::bit_cast<float>(sign | ((magnitude << 13) + (112 << 23)));
  }
  const uint32_t bits = magnitude < 0x0400 ? std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                                           : (magnitude << 13) | 0x7F800000;
  return std::bit_cast<float>(sign | bits);
}

/// Each writes `count` 16-bit values, and returns false if a finite value became infinite. Every NaN becomes
/// the one positive quiet NaN, because hardware disagrees on the sign of a computed NaN.
bool narrow_to_f16(const float* values, size_t count, uint16_t* out);
bool narrow_to_bf16(const float* values, size_t count, uint16_t* out);

}  // namespace tensorferry
