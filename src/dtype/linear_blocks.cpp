// Blocks with one scale `d`, and perhaps a minimum `m`: the value is `code * d + m`.
#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// f16 d | 128 bits, set for +d and clear for -d
struct OneBit {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(load_half(block));
    for (size_t i = 0; i < 8; ++i) emit(out + 16 * i, ~spread(load<uint16_t>(block + 2 + 2 * i)) | one, d);
  }
  BitSpreader spread;
  U8 one = every_byte(1);
};

/// f16 d | 64 two-bit codes in order, offset by 1
struct TwoBit {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(load_half(block));
    std::array<U8, 4> planes;
    TF_UNROLL for (int i = 0; i < 4; ++i) planes[i] = field(load<U8>(block + 2), 2 * i, three) - one;
    const auto emit_half = [d](auto to, U8 first_pairs, U8 second_pairs) {
      emit(to, as<U8>(zip_low(as<U16>(first_pairs), as<U16>(second_pairs))), d);
      emit(to + 16, as<U8>(zip_high(as<U16>(first_pairs), as<U16>(second_pairs))), d);
    };
    emit_half(out, zip_low(planes[0], planes[1]), zip_low(planes[2], planes[3]));
    emit_half(out + 32, zip_high(planes[0], planes[1]), zip_high(planes[2], planes[3]));
  }
  U8 one = every_byte(1);
  U8 three = every_byte(3);
};

/// f16 d | f16 m, or else codes are centred | 32 fifth bits, if five-bit | 16 bytes: low nibbles, then high
template <bool HasMinimum, bool FiveBit>
struct Nibbles {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(load_half(block));
    const uint8_t* fifth_bits = block + (HasMinimum ? 4 : 2);
    const auto packed = load<U8>(fifth_bits + (FiveBit ? 4 : 0));
    const F32 m = HasMinimum ? splat(load_half(block + 2)) : F32{};
    TF_UNROLL for (int half = 0; half < 2; ++half) {
      U8 codes = field(packed, 4 * half, nibble);
      if constexpr (FiveBit) codes |= spread(load<uint16_t>(fifth_bits + 2 * half)) & centre;
      if constexpr (HasMinimum) {
        emit(out + 16 * half, codes, d, m);
      } else {
        emit(out + 16 * half, codes - centre, d);
      }
    }
  }
  BitSpreader spread;
  U8 nibble = every_byte(15);
  U8 centre = every_byte(FiveBit ? 16 : 8);
};

/// d, as f16 or f32 | signed bytes from `CodesAt`. Q8_1 and Q8_K also hold sums, which decoding ignores.
template <size_t Values, size_t CodesAt, bool FloatScale = false>
struct SignedBytes {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(FloatScale ? load<float>(block) : load_half(block));
    for (size_t i = 0; i < Values; i += 16) emit(out + i, load<U8>(block + CodesAt + i), d);
  }
};

/// 52 bytes of base-3 digits | f16 d. A byte is a fraction of 256; tripling it brings up its next digit.
/// Bytes 0-31 give five runs of 32, bytes 32-47 five runs of 16, and bytes 48-51 four runs of 4.
struct Trits {
  /// The leading digit less one. The thresholds are 86 and 171, compared as signed bytes.
  [[nodiscard]] TF_INLINE U8 digit(U8 fraction) const {
    const auto centred = as<I8>(fraction ^ sign);
    return as<U8>(centred < as<I8>(low_threshold)) - as<U8>(centred > as<I8>(high_threshold));
  }
  /// Written plainly it would become a byte multiplication, which WebAssembly does one lane at a time.
  [[nodiscard]] TF_INLINE U8 triple(U8 v) const { return shift_up(v & ~sign, 1) + v; }

  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(load_half(block + 52));
    auto first = load<U8>(block);
    auto second = load<U8>(block + 16);
    auto third = load<U8>(block + 32);
    for (size_t n = 0; n < 5; ++n) {
      emit(out + 32 * n, digit(first), d);
      emit(out + 32 * n + 16, digit(second), d);
      emit(out + 160 + 16 * n, digit(third), d);
      first = triple(first);
      second = triple(second);
      third = triple(third);
    }
    auto rest = as<U8>(U32{} + load<uint32_t>(block + 48));
    rest = as<U8>(__builtin_shufflevector(as<U32>(rest), as<U32>(triple(rest)), 0, 4, 1, 5));
    rest = as<U8>(__builtin_shufflevector(as<U64>(rest), as<U64>(triple(triple(rest))), 0, 2));
    emit(out + 240, digit(rest), d);
  }
  U8 sign = every_byte(0x80);
  U8 low_threshold = every_byte(86 ^ 0x80);
  U8 high_threshold = every_byte(170 ^ 0x80);
};

/// 64 bytes | f16 d. Each 32 bytes hold four runs of 32 two-bit codes, offset by 1.
struct TernaryPairs {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const F32 d = splat(load_half(block + 64));
    for (size_t run = 0; run < 4; ++run) {
      const auto packed = load<U8>(block + 16 * run);
      const auto to = out + 128 * (run / 2) + 16 * (run % 2);
      TF_UNROLL for (int n = 0; n < 4; ++n) emit(to + 32 * n, field(packed, 2 * n, three) - one, d);
    }
  }
  U8 one = every_byte(1);
  U8 three = every_byte(3);
};

}  // namespace

constexpr Kernel kQ1_0 = make_kernel<OneBit, 128, 18, {.lowest = -1, .bits = 2, .group_size = 128}>();
constexpr Kernel kQ2_0 = make_kernel<TwoBit, 64, 18, {.lowest = -1, .bits = 2, .group_size = 64}>();
constexpr Kernel kQ4_0 =
    make_kernel<Nibbles<false, false>, 32, 18, {.lowest = -8, .bits = 4, .group_size = 32}>();
constexpr Kernel kQ4_1 =
    make_kernel<Nibbles<true, false>, 32, 20, {.lowest = 0, .bits = 4, .group_size = 32}>();
constexpr Kernel kQ5_0 =
    make_kernel<Nibbles<false, true>, 32, 22, {.lowest = -16, .bits = 5, .group_size = 32}>();
constexpr Kernel kQ5_1 =
    make_kernel<Nibbles<true, true>, 32, 24, {.lowest = 0, .bits = 5, .group_size = 32}>();
constexpr Kernel kQ8_0 =
    make_kernel<SignedBytes<32, 2>, 32, 34, {.lowest = -128, .bits = 8, .group_size = 32}>();
constexpr Kernel kQ8_1 =
    make_kernel<SignedBytes<32, 4>, 32, 36, {.lowest = -128, .bits = 8, .group_size = 32}>();
constexpr Kernel kQ8_K =
    make_kernel<SignedBytes<256, 4, true>, 256, 292, {.lowest = -128, .bits = 8, .group_size = 256}>();
constexpr Kernel kTQ1_0 = make_kernel<Trits, 256, 54, {.lowest = -1, .bits = 2, .group_size = 256}>();
constexpr Kernel kTQ2_0 = make_kernel<TernaryPairs, 256, 66, {.lowest = -1, .bits = 2, .group_size = 256}>();

}  // namespace tensorferry::kernels
