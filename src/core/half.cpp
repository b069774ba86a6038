#include "core/half.h"

#include <algorithm>

#include "core/simd.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr int32_t kInfinity = 0x7F800000;

struct F16Format {
  static constexpr int32_t kOverflow = 0x477FF000;  // 65520, the first value that rounds to infinity.
  static constexpr uint16_t kNan = 0x7E00;

  /// Adding 2^(exponent + 13) makes the FPU round the mantissa to 10 bits. Holding the exponent at -14 or
  /// more does the same for subnormals.
  [[nodiscard]] TF_INLINE I32 round(I32 magnitude) const {
    const I32 clamped = min(magnitude, two_to_16);
    const I32 exponent = max(clamped & exponent_mask, smallest_normal);
    const I32 magic = exponent + thirteen_exponents;
    const I32 mantissa = as<I32>(as<F32>(clamped) + as<F32>(magic)) - magic;
    return mantissa + ((exponent - smallest_normal) >> 13);
  }

  I32 two_to_16 = pinned(I32{} + 0x47800000);
  I32 exponent_mask = pinned(I32{} + kInfinity);
  I32 smallest_normal = pinned(I32{} + 0x38800000);
  I32 thirteen_exponents = pinned(I32{} + (13 << 23));
};

struct Bf16Format {
  static constexpr int32_t kOverflow = 0x7F7F8000;
  static constexpr uint16_t kNan = 0x7FC0;

  [[nodiscard]] TF_INLINE I32 round(I32 magnitude) const {
    return as<I32>((as<U32>(magnitude) + almost_half + (as<U32>(magnitude >> 16) & one)) >> 16);
  }

  U32 almost_half = pinned(U32{} + 0x7FFF);
  U32 one = pinned(U32{} + 1);
};

template <class Format>
bool narrow_all(const float* values, size_t count, uint16_t* out) {
  const Format format;
  const I32 magnitude_mask = pinned(I32{} + 0x7FFFFFFF);
  const I16 sign_mask = pinned(I16{} + INT16_MIN);
  I32 largest{};
  const auto narrow_eight = [&](const float* from) {
    const auto a = load<I32>(from);
    const auto b = load<I32>(from + 4);
    largest = max(largest, max(a & magnitude_mask, b & magnitude_mask));
    return narrow(format.round(a & magnitude_mask), format.round(b & magnitude_mask)) |
           (narrow(a >> 16, b >> 16) & sign_mask);
  };

  const size_t whole = count - count % 8;
  for (size_t i = 0; i < whole; i += 8) store(out + i, narrow_eight(values + i));
  if (whole < count) {
    float tail[8] = {};
    std::copy(values + whole, values + count, tail);
    const I16 narrowed = narrow_eight(tail);
    std::memcpy(out + whole, &narrowed, (count - whole) * sizeof *out);
  }
  if (!any(largest >= Format::kOverflow)) return true;

  // NaN and overflow are rare, so they are told apart here rather than in the loop.
  for (size_t i = 0; i < count; ++i) {
    const int32_t magnitude = load<int32_t>(values + i) & 0x7FFFFFFF;
    if (magnitude > kInfinity) out[i] = Format::kNan;
    if (magnitude >= Format::kOverflow && magnitude < kInfinity) return false;
  }
  return true;
}

}  // namespace

bool narrow_to_f16(const float* values, size_t count, uint16_t* out) {
  return narrow_all<F16Format>(values, count, out);
}

bool narrow_to_bf16(const float* values, size_t count, uint16_t* out) {
  return narrow_all<Bf16Format>(values, count, out);
}

}  // namespace tensorferry
