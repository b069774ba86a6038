// IQ1 to IQ3: each index picks 8 or 4 levels at once from a codebook. Blocks have 8 runs of 32 values.
#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// The codebooks with a byte for each level, and byte masks for the sign bits. Built on first use.
struct Grids {
  Grids() {
    expand(Codebook::Iq2Xxs, iq2_xxs, {8, 25, 43});
    expand(Codebook::Iq2Xs, iq2_xs, {8, 25, 43});
    expand(Codebook::Iq2S, iq2_s, {8, 25, 43});
    expand(Codebook::Iq3Xxs, iq3_xxs, {4, 12, 20, 28, 36, 44, 52, 62});
    expand(Codebook::Iq3S, iq3_s, {1, 3, 5, 7, 9, 11, 13, 15});
    expand(Codebook::Iq1, iq1, {-7, 1, 9});
    expand(Codebook::Iq1, iq1 + 2048, {-9, -1, 7});
#pragma GCC unroll 1
    for (uint32_t bits = 0; bits < 256; ++bits) {
      signs[bits] = as<U64>(BitSpreader()(bits))[0];
      if (std::popcount(bits) % 2 == 0) even_signs[bits & 127] = signs[bits];
    }
  }

  template <class Entry>
  [[gnu::noinline]] static void expand(Codebook codebook, Entry* out, std::array<int8_t, 8> levels) {
    constexpr size_t kRankBits = 16 / sizeof(Entry);
    for (const uint16_t ranks : packed_codebook(codebook)) {
      std::array<int8_t, sizeof(Entry)> entry;
      for (size_t i = 0; i < entry.size(); ++i)
        entry[i] = levels[(ranks >> (kRankBits * i)) % (1 << kRankBits)];
      *out++ = std::bit_cast<Entry>(entry);
    }
  }

  uint64_t iq2_xxs[256], iq2_xs[512], iq2_s[1024];
  uint32_t iq3_xxs[256], iq3_s[512];
  uint64_t iq1[4096];  ///< Levels in eighths: plus 1/8, then (from index 2048) minus 1/8.
  uint64_t signs[256];
  uint64_t even_signs[128];  ///< For seven stored bits; the eighth makes the number of minus signs even.
};

const Grids& shared_grids() {
  static const Grids grids;
  return grids;
}

struct GridDecoder {
  TF_INLINE static U8 pair(const uint64_t* table, uint32_t a, uint32_t b) {
    return as<U8>(U64{table[a], table[b]});
  }
  TF_INLINE static U8 negate_where(U8 mask, U8 levels) { return (levels ^ mask) - mask; }
  /// The factor `2 * scale + 1`, by which every type here turns a few bits into a run's scale.
  TF_INLINE static F32 odd_multiple(float unit, uint32_t scale) {
    return splat(unit) * to_float(I32{} + static_cast<int32_t>(2 * scale + 1));
  }
  /// Applies two 7-bit sign fields from the low 14 bits of `bits`.
  [[nodiscard]] TF_INLINE U8 with_even_signs(U8 levels, uint32_t bits) const {
    return negate_where(pair(grids->even_signs, bits & 127, (bits >> 7) & 127), levels);
  }
  [[nodiscard]] TF_INLINE U8 with_signs(U8 levels, const uint8_t* bits) const {
    return negate_where(pair(grids->signs, bits[0], bits[1]), levels);
  }
  /// Calls `decode(run, half)` for each 16 values.
  TF_INLINE static void for_each_half(auto decode) {
#pragma GCC unroll 1
    for (uint32_t run = 0; run < 8; ++run) {
      TF_UNROLL for (uint32_t half = 0; half < 2; ++half) decode(run, half);
    }
  }

  const Grids* grids = &shared_grids();
};

/// f16 d | per run: 4 indices, then a word of 4 x 7 sign bits and a 4-bit scale
struct Iq2Xxs : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block) / 8;
    for_each_half([&](uint32_t run, uint32_t half) {
      const uint8_t* index = block + 2 + 8 * run + 2 * half;
      const auto word = load<uint32_t>(block + 6 + 8 * run);
      emit(out + 32 * run + 16 * half,
           with_even_signs(pair(grids->iq2_xxs, index[0], index[1]), word >> (14 * half)),
           odd_multiple(unit, word >> 28));
    });
  }
};

/// f16 d | 32 words of a 9-bit index and 7 sign bits | a 4-bit scale for each 16 values
struct Iq2Xs : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block) / 8;
    for_each_half([&](uint32_t run, uint32_t half) {
      const auto words = load<uint32_t>(block + 2 + 8 * run + 4 * half);
      const U8 signs = pair(grids->even_signs, (words >> 9) & 127, words >> 25);
      emit(out + 32 * run + 16 * half,
           negate_where(signs, pair(grids->iq2_xs, words & 511, (words >> 16) & 511)),
           odd_multiple(unit, (block[66 + run] >> (4 * half)) & 15));
    });
  }
};

/// f16 d | 32 low index bytes | 32 sign bytes | 2 high bits an index | a 4-bit scale for each 16 values
struct Iq2S : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block) / 8;
    for_each_half([&](uint32_t run, uint32_t half) {
      const uint8_t* low = block + 2 + 4 * run + 2 * half;
      const uint32_t high = block[66 + run] >> (4 * half);
      const U8 levels = pair(grids->iq2_s, low[0] | ((high << 8) & 0x300), low[1] | ((high << 6) & 0x300));
      emit(out + 32 * run + 16 * half, with_signs(levels, low + 32),
           odd_multiple(unit, (block[74 + run] >> (4 * half)) & 15));
    });
  }
};

/// f16 d | 64 indices | per run: a word of 4 x 7 sign bits and a 4-bit scale
struct Iq3Xxs : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block) / 4;
    for_each_half([&](uint32_t run, uint32_t half) {
      const auto entry = [&](uint32_t i) { return grids->iq3_xxs[block[2 + 8 * run + 4 * half + i]]; };
      const auto word = load<uint32_t>(block + 66 + 4 * run);
      const auto levels = as<U8>(U32{entry(0), entry(1), entry(2), entry(3)});
      emit(out + 32 * run + 16 * half, with_even_signs(levels, word >> (14 * half)),
           odd_multiple(unit, word >> 28));
    });
  }
};

/// f16 d | 64 low index bytes | a high bit an index | 32 sign bytes | a 4-bit scale a run
struct Iq3S : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block);
    const auto scales = load<uint32_t>(block + 106);
    for_each_half([&](uint32_t run, uint32_t half) {
      const auto entry = [&](uint32_t i) {
        const uint32_t nth = 4 * half + i;
        return grids->iq3_s[block[2 + 8 * run + nth] | ((block[66 + run] << (8 - nth)) & 256)];
      };
      const auto levels = as<U8>(U32{entry(0), entry(1), entry(2), entry(3)});
      emit(out + 32 * run + 16 * half, with_signs(levels, block + 74 + 4 * run + 2 * half),
           odd_multiple(unit, (scales >> (4 * run)) & 15));
    });
  }
};

/// f16 d | 32 low index bytes | per run: 4 x 3 high index bits, a 3-bit scale and the sign of the 1/8
struct Iq1S : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const float unit = load_half(block) / 8;
    for_each_half([&](uint32_t run, uint32_t half) {
      const uint8_t* low = block + 2 + 4 * run + 2 * half;
      const uint32_t word = load<uint16_t>(block + 34 + 2 * run);
      const uint32_t high = word >> (6 * half);
      const U8 levels = pair(grids->iq1 + ((word >> 4) & 2048), low[0] | ((high << 8) & 0x700),
                             low[1] | ((high << 5) & 0x700));
      emit(out + 32 * run + 16 * half, levels, odd_multiple(unit, (word >> 12) & 7));
    });
  }
};

/// 32 low index bytes | a nibble an index: 3 high bits and the sign of the 1/8 |
/// 4 words, each with four 3-bit scales and, on top, a nibble of the f16 d
struct Iq1M : GridDecoder {
  TF_INLINE void operator()(const uint8_t* __restrict block, float* __restrict out) const {
    const auto words = load<uint64_t>(block + 48);
    const auto d = static_cast<uint32_t>(((words >> 12) & 0xF) | ((words >> 24) & 0xF0) |
                                         ((words >> 36) & 0xF00) | ((words >> 48) & 0xF000));
    const float unit = half_to_float(d) / 8;
    for_each_half([&](uint32_t run, uint32_t half) {
      const uint8_t* low = block + 4 * run + 2 * half;
      const uint32_t high = block[32 + 2 * run + half];
      const auto scales = static_cast<uint32_t>(words >> (16 * (run / 2) + 6 * (run % 2)));
      emit(out + 32 * run + 16 * half,
           pair(grids->iq1, low[0] | ((high << 8) & 0xF00), low[1] | ((high << 4) & 0xF00)),
           odd_multiple(unit, (scales >> (3 * half)) & 7));
    });
  }
};

}  // namespace

constexpr Kernel kIQ1_S = make_kernel<Iq1S, 256, 50>();
constexpr Kernel kIQ1_M = make_kernel<Iq1M, 256, 56>();
constexpr Kernel kIQ2_XXS = make_kernel<Iq2Xxs, 256, 66>();
constexpr Kernel kIQ2_XS = make_kernel<Iq2Xs, 256, 74>();
constexpr Kernel kIQ2_S = make_kernel<Iq2S, 256, 82>();
constexpr Kernel kIQ3_XXS = make_kernel<Iq3Xxs, 256, 98>();
constexpr Kernel kIQ3_S = make_kernel<Iq3S, 256, 110>();

}  // namespace tensorferry::kernels
