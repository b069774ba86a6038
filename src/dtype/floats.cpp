// Floats of 4 to 32 bits, one an element.
#include <algorithm>

#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// Writes eight bfloat16 values, which are the upper halves of their floats.
TF_INLINE void emit_bf16(float* out, U16 values) {
  store(out, zip_low(U16{}, values));
  store(out + 4, zip_high(U16{}, values));
}

/// Builds the two halves of each float in 16-bit lanes. A subnormal gets the exponent of 2^-14, which is
/// then subtracted: multiplying a subnormal float instead would be very slow on some processors.
struct HalfWidener {
  TF_INLINE void operator()(U16 halves, float* out) const {
    const U16 magnitude = halves & magnitude_mask;
    const U16 sign = halves ^ magnitude;
    const U16 excess = as<U16>(as<I16>(magnitude) < as<I16>(smallest_normal)) & two_to_minus_14;
    const U16 special = as<U16>(as<I16>(magnitude) > as<I16>(largest_finite)) & bias;
    const U16 upper = (magnitude >> 3) + (excess | bias) + special;
    const U16 lower = halves << 13;
    store(out,
          as<U16>(as<F32>(zip_low(lower, upper)) - as<F32>(zip_low(U16{}, excess))) | zip_low(U16{}, sign));
    store(out + 4, as<U16>(as<F32>(zip_high(lower, upper)) - as<F32>(zip_high(U16{}, excess))) |
                       zip_high(U16{}, sign));
  }

  U16 magnitude_mask = every_word(0x7FFF);
  U16 smallest_normal = every_word(0x0400);
  U16 largest_finite = every_word(0x7BFF);
  U16 two_to_minus_14 = every_word(113 << 7);
  U16 bias = every_word(112 << 7);
};

struct Half {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    TF_UNROLL for (size_t i = 0; i < 4; ++i) widen(load<U16>(stored + 16 * i), out + 8 * i);
  }
  HalfWidener widen;
};

struct BFloat {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    TF_UNROLL for (size_t i = 0; i < 4; ++i) emit_bf16(out + 8 * i, load<U16>(stored + 16 * i));
  }
};

/// The upper byte of a half.
struct E5M2 {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    widen(as<U16>(zip_low(U8{}, load<U8>(stored))), out);
    widen(as<U16>(zip_high(U8{}, load<U8>(stored))), out + 8);
  }
  HalfWidener widen;
};

/// The bfloat16 of a small float without specials, given the bits below its sign.
constexpr uint16_t minifloat_as_bf16(int magnitude, int mantissa_bits, int bias) {
  int exponent = std::max(magnitude >> mantissa_bits, 1);
  int mantissa = magnitude - ((exponent - 1) << mantissa_bits);
  if (mantissa == 0) return 0;
  for (; (mantissa >> mantissa_bits) == 0; --exponent) mantissa *= 2;
  return static_cast<uint16_t>(((exponent - bias + 126) << 7) + (mantissa << (7 - mantissa_bits)));
}

/// Sixteen 16-bit entries, as one lookup table for each of their bytes.
struct WordTable {
  TF_INLINE explicit WordTable(const std::array<std::array<uint8_t, 16>, 2>& bytes)
      : low(pinned(as<U8>(bytes[0]))), high(pinned(as<U8>(bytes[1]))) {}

  static constexpr std::array<std::array<uint8_t, 16>, 2> split(auto entry) {
    std::array<std::array<uint8_t, 16>, 2> bytes{};
    for (int i = 0; i < 16; ++i) {
      bytes[0][i] = static_cast<uint8_t>(entry(i));
      bytes[1][i] = static_cast<uint8_t>(entry(i) >> 8);
    }
    return bytes;
  }

  TF_INLINE std::array<U16, 2> operator()(U8 index) const {
    const U8 lows = lookup(low, index);
    const U8 highs = lookup(high, index);
    return {as<U16>(zip_low(lows, highs)), as<U16>(zip_high(lows, highs))};
  }

  U8 low;
  U8 high;
};

/// 8-bit floats with one NaN pattern and no infinity. A normal value is its magnitude, shifted, plus a
/// constant; the table holds that constant, and what each subnormal needs in its place.
template <int MantissaBits, int Bias, bool NanIsNegativeZero>
struct Float8 {
  static constexpr int kShift = 7 - MantissaBits;

  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    const auto bytes = load<U8>(stored);
    const U8 magnitude = bytes & magnitude_mask;
    const auto nan = as<U8>(NanIsNegativeZero ? bytes == ~magnitude_mask : magnitude == magnitude_mask);
    const U8 top = (bytes ^ magnitude) | nan;
    const auto added = addend(min(magnitude, last_entry));
    emit_bf16(out, ((as<U16>(zip_low(magnitude, U8{})) << kShift) + added[0]) | as<U16>(zip_low(nan, top)));
    emit_bf16(out + 8,
              ((as<U16>(zip_high(magnitude, U8{})) << kShift) + added[1]) | as<U16>(zip_high(nan, top)));
  }

  static constexpr auto kAddends =
      WordTable::split([](int i) { return minifloat_as_bf16(i, MantissaBits, Bias) - (i << kShift); });
  WordTable addend{kAddends};
  U8 magnitude_mask = every_byte(0x7F);
  U8 last_entry = every_byte(15);
};

/// A bare exponent: 0 is the subnormal 2^-127 and 255 is NaN. Both set the top mantissa bit.
struct E8M0 {
  [[nodiscard]] TF_INLINE U16 widen(U8 zipped) const {
    const auto exponent = as<U16>(zipped);
    return (exponent << 7) | (as<U16>((exponent == 0) | (exponent == nan)) & top_mantissa_bit);
  }
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    emit_bf16(out, widen(zip_low(load<U8>(stored), U8{})));
    emit_bf16(out + 8, widen(zip_high(load<U8>(stored), U8{})));
  }
  U16 nan = every_word(255);
  U16 top_mantissa_bit = every_word(0x40);
};

/// Two a byte, low nibble first. Code 8 is -0.
struct E2M1 {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    const U8 low = load<U8>(stored) & nibble;
    const U8 high = field(load<U8>(stored), 4, nibble);
    const std::array halves = {table(zip_low(low, high)), table(zip_high(low, high))};
    TF_UNROLL for (size_t i = 0; i < 4; ++i) emit_bf16(out + 8 * i, halves[i / 2][i % 2]);
  }
  static constexpr auto kValues =
      WordTable::split([](int i) { return minifloat_as_bf16(i & 7, 1, 1) | ((i & 8) << 12); });
  WordTable table{kValues};
  U8 nibble = every_byte(15);
};

using Levels = std::array<float, 16>;

// The levels are those of bitsandbytes (MIT).
// clang-format off
constexpr Levels kNormalFloatLevels = {
    -1.0F, -0.6961928009986877F, -0.5250730514526367F, -0.39491748809814453F,
    -0.28444138169288635F, -0.18477343022823334F, -0.09105003625154495F, 0.0F,
    0.07958029955625534F, 0.16093020141124725F, 0.24611230194568634F, 0.33791524171829224F,
    0.44070982933044434F, 0.5626170039176941F, 0.7229568362236023F, 1.0F};
constexpr Levels kTwelfthsLevels = {
    0.0F, 0.0625F / 12, 8.0F / 12, 1.0F, 4.0F / 12, 0.5F, 2.0F / 12, 0.25F,
    -0.0F, -0.0625F / 12, -8.0F / 12, -1.0F, -4.0F / 12, -0.5F, -2.0F / 12, -0.25F};
// clang-format on

/// Two codes a byte, high nibble first, each the index of one of 16 floats.
template <const Levels& Table>
struct LevelPairs {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    const U8 first = field(load<U8>(stored), 4, nibble);
    const U8 second = load<U8>(stored) & nibble;
    emit_levels(out, zip_low(first, second));
    emit_levels(out + 16, zip_high(first, second));
  }

  TF_INLINE void emit_levels(float* out, U8 codes) const {
    const auto lower = lower_halves(codes);
    const auto upper = upper_halves(codes);
    TF_UNROLL for (size_t i = 0; i < 2; ++i) {
      store(out + 8 * i, zip_low(lower[i], upper[i]));
      store(out + 8 * i + 4, zip_high(lower[i], upper[i]));
    }
  }

  static constexpr auto kLower = WordTable::split([](int i) { return std::bit_cast<uint32_t>(Table[i]); });
  static constexpr auto kUpper =
      WordTable::split([](int i) { return std::bit_cast<uint32_t>(Table[i]) >> 16; });
  WordTable lower_halves{kLower};
  WordTable upper_halves{kUpper};
  U8 nibble = every_byte(15);
};

}  // namespace

constexpr Kernel kF32 = {1, [](const uint8_t* stored, size_t count, float* out) {
                           std::memcpy(out, stored, count * sizeof *out);
                         }};
constexpr Kernel kF16 = make_kernel<Half, 32, 64>();
constexpr Kernel kBF16 = make_kernel<BFloat, 32, 64>();
constexpr Kernel kF4 = make_kernel<E2M1, 32, 16>();
constexpr Kernel kNF4 = make_kernel<LevelPairs<kNormalFloatLevels>, 32, 16>();
constexpr Kernel kFP4 = make_kernel<LevelPairs<kTwelfthsLevels>, 32, 16>();
constexpr Kernel kF8_E4M3 = make_kernel<Float8<3, 7, false>, 16, 16>();
constexpr Kernel kF8_E5M2 = make_kernel<E5M2, 16, 16>();
constexpr Kernel kF8_E4M3FNUZ = make_kernel<Float8<3, 8, true>, 16, 16>();
constexpr Kernel kF8_E5M2FNUZ = make_kernel<Float8<2, 16, true>, 16, 16>();
constexpr Kernel kF8_E8M0 = make_kernel<E8M0, 16, 16>();

}  // namespace tensorferry::kernels
