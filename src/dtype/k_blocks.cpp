// K-quants: 256 values whose runs of 16 or 32 have small integer scales, themselves scaled by an f16 `d`.
#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// Sixteen signed bytes times `factor`: all of a block's scales, unpacked at once.
struct RunScales {
  TF_INLINE RunScales(U8 codes, float factor) { emit(values.data(), codes, splat(factor)); }
  TF_INLINE F32 operator[](size_t run) const { return splat(values[run]); }
  std::array<float, 16> values;
};

/// Calls `decode(run, byte, n)` for the 16 runs of a block whose two-bit fields are laid out as in Q2_K:
/// run `run` is field `n` of the 16 bytes at `byte`.
TF_INLINE void for_each_two_bit_run(auto decode) {
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    TF_UNROLL for (int n = 0; n < 4; ++n) decode(8 * (quarter / 2) + 2 * n + quarter % 2, 16 * quarter, n);
  }
}

/// 16 bytes of 4-bit scale and minimum | 64 bytes of codes | f16 d | f16 dmin
struct Q2K {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const RunScales scales(load<U8>(block) & nibble, load_half(block + 80));
    const RunScales minimums(field(load<U8>(block), 4, nibble), -load_half(block + 82));
    for_each_two_bit_run([&](size_t run, size_t byte, int n) {
      emit(out + 16 * run, field(load<U8>(block + 16 + byte), 2 * n, three), scales[run], minimums[run]);
    });
  }
  U8 nibble = every_byte(15);
  U8 three = every_byte(3);
};

/// 32 bytes of third bits | 64 bytes of codes, offset by 4 | 12 bytes of 6-bit scales, offset by 32 | f16 d
struct Q3K {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const auto low = load<uint64_t>(block + 96);
    const auto high = load<uint32_t>(block + 104);
    const U8 six_bits = (as<U8>(U64{low, low >> 4}) & nibble) |
                        shift_up(as<U8>(U32{high, high >> 2, high >> 4, high >> 6}) & three, 4);
    const RunScales scales(six_bits - thirty_two, load_half(block + 108));
    for_each_two_bit_run([&](size_t run, size_t byte, int n) {
      const U8 third = field(load<U8>(block + byte % 32), static_cast<int>(run / 2), one);
      const U8 codes = field(load<U8>(block + 32 + byte), 2 * n, three) | (as<U8>(third == 0) & ~three);
      emit(out + 16 * run, codes, scales[run]);
    });
  }
  U8 one = every_byte(1);
  U8 three = every_byte(3);
  U8 nibble = every_byte(15);
  U8 thirty_two = every_byte(32);
};

/// f16 d | f16 dmin | 12 bytes of 6-bit scales and minimums | 32 bytes of fifth bits, if five-bit |
/// 128 bytes, each 32 holding a run of low nibbles and a run of high ones
template <bool FiveBit>
struct Q4OrQ5K {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    // Runs 0-3 have their six bits in words 0 and 1. Runs 4-7 have four in word 2 and two atop the others.
    const auto scale_word = load<uint32_t>(block + 4);
    const auto minimum_word = load<uint32_t>(block + 8);
    const auto nibbles = load<uint32_t>(block + 12);
    const auto later_runs = [](uint32_t low, uint32_t high) {
      return (low & 0x0F0F0F0F) | ((high >> 2) & 0x30303030);
    };
    const auto six_bits =
        to_floats(as<U8>(U32{scale_word & 0x3F3F3F3F, later_runs(nibbles, scale_word),
                             minimum_word & 0x3F3F3F3F, later_runs(nibbles >> 4, minimum_word)}));
    const std::array factors = {splat(load_half(block)), splat(-load_half(block + 2))};
    std::array<float, 16> scales_then_minimums;
    TF_UNROLL for (size_t i = 0; i < 4; ++i)
        store(&scales_then_minimums[4 * i], six_bits[i] * factors[i / 2]);

    const uint8_t* packed = block + (FiveBit ? 48 : 16);
    for (int pair = 0; pair < 4; ++pair) {
      TF_UNROLL for (int i = 0; i < 4; ++i) {
        const int run = 2 * pair + i / 2;
        const int byte = 16 * (i % 2);
        U8 codes = field(load<U8>(packed + 32 * pair + byte), 4 * (i / 2), nibble);
        if constexpr (FiveBit) codes |= shift_up(field(load<U8>(block + 16 + byte), run, one), 4);
        emit(out + 32 * run + byte, codes, splat(scales_then_minimums[run]),
             splat(scales_then_minimums[8 + run]));
      }
    }
  }
  U8 one = every_byte(1);
  U8 nibble = every_byte(15);
};

/// 128 bytes of low nibbles | 64 bytes of high bit pairs | 16 signed scales | f16 d. Codes are offset by 32.
struct Q6K {
  TF_INLINE void operator()(const uint8_t* block, auto out) const {
    const RunScales scales(load<U8>(block + 192), load_half(block + 208));
    for_each_two_bit_run([&](size_t run, size_t byte, int n) {
      const U8 low =
          field(load<U8>(block + 64 * (byte / 32) + 32 * (n % 2) + byte % 32), 4 * (n / 2), nibble);
      const U8 high = shift_up(field(load<U8>(block + 128 + byte), 2 * n, three), 4);
      emit(out + 16 * run, (low | high) - thirty_two, scales[run]);
    });
  }
  U8 three = every_byte(3);
  U8 nibble = every_byte(15);
  U8 thirty_two = every_byte(32);
};

}  // namespace

constexpr Kernel kQ2_K = make_kernel<Q2K, 256, 84, {.lowest = 0, .bits = 2, .group_size = 16}>();
constexpr Kernel kQ3_K = make_kernel<Q3K, 256, 110, {.lowest = -4, .bits = 3, .group_size = 16}>();
constexpr Kernel kQ4_K = make_kernel<Q4OrQ5K<false>, 256, 144, {.lowest = 0, .bits = 4, .group_size = 32}>();
constexpr Kernel kQ5_K = make_kernel<Q4OrQ5K<true>, 256, 176, {.lowest = 0, .bits = 5, .group_size = 32}>();
constexpr Kernel kQ6_K = make_kernel<Q6K, 256, 210, {.lowest = -32, .bits = 6, .group_size = 16}>();

}  // namespace tensorferry::kernels
