// A block of 32 values is stored as an f16 scale `d`, which its largest value sets, and a code for each
// `value / d`.
#include "encode/quantizer_kernels.h"

#include <algorithm>
#include <cmath>

#include "core/half.h"
#include "core/simd.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr size_t kBlockValues = 32;
constexpr int32_t kInfinityBits = 0x7F800000;

/// Lane i is the largest lane of `vectors[i]`.
template <class Vector>
TF_INLINE Vector largest_lanes(const std::array<Vector, 4>& vectors) {
  const auto fold = [](Vector a, Vector b) {
    return max(__builtin_shufflevector(a, b, 0, 2, 4, 6), __builtin_shufflevector(a, b, 1, 3, 5, 7));
  };
  return fold(fold(vectors[0], vectors[1]), fold(vectors[2], vectors[3]));
}

/// The largest magnitudes among the positive and the negative values of four blocks, as the bits of floats.
/// Compared as integers, bits order as magnitudes do, with infinity and NaN above every finite value.
struct Extremes {
  TF_INLINE explicit Extremes(const std::array<const float*, 4>& blocks) {
    // As signed integers the positive floats are the largest, and as unsigned ones the negative floats are.
    std::array<I32, 4> as_signed{};
    std::array<U32, 4> as_unsigned{};
    TF_UNROLL for (size_t block = 0; block < 4; ++block) {
      TF_UNROLL for (size_t i = 0; i < kBlockValues; i += 4) {
        as_signed[block] = max(as_signed[block], load<I32>(blocks[block] + i));
        as_unsigned[block] = max(as_unsigned[block], load<U32>(blocks[block] + i));
      }
    }
    positive = largest_lanes(as_signed);
    negative = max(as<I32>(largest_lanes(as_unsigned)) ^ INT32_MIN, I32{});
  }

  [[nodiscard]] TF_INLINE I32 magnitudes() const { return max(positive, negative); }

  I32 positive;
  I32 negative;
};

/// Rounds floats of small magnitude to integers by one addition, which is several times as fast as
/// WebAssembly's conversion: from 2^23 on, the lowest bits of a float count whole numbers. Setting the lowest
/// bit first moves a value off a tie, away from zero, and never across one.
struct Rounder {
  static constexpr float kWhole = 0x1p23F;

  /// To the nearest integer, halves away from zero.
  [[nodiscard]] TF_INLINE I32 nearest(F32 values) const {
    return as<I32>(off_ties(values) + centre) - as<I32>(centre);
  }
  /// Down, for values from about 0.5.
  [[nodiscard]] TF_INLINE I32 down(F32 values) const {
    return as<I32>(off_ties(values) + half_below_whole) - as<I32>(whole);
  }
  [[nodiscard]] TF_INLINE F32 off_ties(F32 values) const { return as<F32>(as<I32>(values) | one); }

  I32 one = pinned(I32{} + 1);
  F32 centre = pinned(splat(1.5F * kWhole));
  F32 whole = pinned(splat(kWhole));
  F32 half_below_whole = pinned(splat(kWhole - 0.5F));
};

/// The codes of 16 values, a byte each, where `code` gives those of four.
TF_INLINE U8 sixteen_codes(const float* values, auto code) {
  const auto eight = [&](size_t i) {
    return narrow(code(load<F32>(values + i)), code(load<F32>(values + i + 4)));
  };
  return as<U8>(narrow(eight(0), eight(8)));
}

/// f16 d | 32 signed bytes. The largest magnitude becomes 127.
struct EightBit {
  static constexpr size_t kBlockBytes = 34;

  TF_INLINE static F32 scales(const Extremes& extremes, const std::array<const float*, 4>& /*blocks*/) {
    return as<F32>(extremes.magnitudes()) / 127;
  }

  TF_INLINE void write_codes(const float* values, F32 inverse_scale, uint8_t* out) const {
    const auto code = [&](F32 four) { return rounder.nearest(four * inverse_scale); };
    store(out, sixteen_codes(values, code));
    store(out + 16, sixteen_codes(values + 16, code));
  }

  Rounder rounder;
};

/// f16 d | 16 bytes: low nibbles, then high. Codes are offset by 8, and the value of largest magnitude
/// becomes -8, so `d` has the opposite sign.
struct FourBit {
  static constexpr size_t kBlockBytes = 18;

  TF_INLINE static F32 scales(const Extremes& extremes, const std::array<const float*, 4>& blocks) {
    auto peaks = as<F32>(extremes.magnitudes() | ((extremes.negative > extremes.positive) & INT32_MIN));
    const I32 has_both_signs = (extremes.negative == extremes.positive) & (extremes.positive != 0);
    if (any(has_both_signs)) [[unlikely]] {
      for (size_t i = 0; i < 4; ++i) {
        if (has_both_signs[i] != 0) peaks[i] = first_of_magnitude(blocks[i], peaks[i]);
      }
    }
    return peaks / -8;
  }

  static float first_of_magnitude(const float* block, float magnitude) {
    return *std::find_if(block, block + kBlockValues,
                         [=](float value) { return std::abs(value) == magnitude; });
  }

  TF_INLINE void write_codes(const float* values, F32 inverse_scale, uint8_t* out) const {
    const auto code = [&](F32 four) { return rounder.down(four * inverse_scale + offset_and_half); };
    const U8 low = min(sixteen_codes(values, code), largest_code);
    const U8 high = min(sixteen_codes(values + 16, code), largest_code);
    store(out, low | shift_up(high, 4));
  }

  Rounder rounder;
  F32 offset_and_half = pinned(splat(8.5F));
  U8 largest_code = pinned(U8{} + 15);
};

/// Works on a stretch of blocks that stays in the cache: first all their scales, four at a time, then their
/// codes.
template <class Format>
bool quantize(const float* values, size_t count, uint8_t* out) {
  constexpr size_t kStretchBlocks = 64;
  const Format format;
  std::array<float, kStretchBlocks> scales;
  std::array<float, kStretchBlocks> inverse_scales;
  std::array<uint16_t, kStretchBlocks> stored_scales;

  for (size_t left = count / kBlockValues; left > 0;) {
    const size_t stretch = std::min(left, kStretchBlocks);
    for (size_t first = 0; first < stretch; first += 4) {
      // Past the end, the last block is looked at again.
      const auto block = [&](size_t i) { return values + std::min(first + i, stretch - 1) * kBlockValues; };
      const std::array blocks = {block(0), block(1), block(2), block(3)};
      const Extremes extremes(blocks);
      if (any(extremes.magnitudes() >= kInfinityBits)) return false;
      const F32 scale = Format::scales(extremes, blocks);
      const F32 inverse = 1 / scale;
      store(&scales[first], scale);
      // A scale with no finite inverse is zero as f16, so the block's codes are those of zero.
      store(&inverse_scales[first], as<I32>(inverse) & ((as<I32>(inverse) & INT32_MAX) < kInfinityBits));
    }
    if (!narrow_to_f16(scales.data(), stretch, stored_scales.data())) return false;
    for (size_t i = 0; i < stretch; ++i, values += kBlockValues, out += Format::kBlockBytes) {
      store(out, stored_scales[i]);
      format.write_codes(values, splat(inverse_scales[i]), out + sizeof(uint16_t));
    }
    left -= stretch;
  }
  return true;
}

}  // namespace

bool quantize_q8_0(const float* values, size_t count, uint8_t* out) {
  return quantize<EightBit>(values, count, out);
}

bool quantize_q4_0(const float* values, size_t count, uint8_t* out) {
  return quantize<FourBit>(values, count, out);
}

}  // namespace tensorferry
