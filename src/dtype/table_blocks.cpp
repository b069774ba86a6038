// Blocks whose nibbles pick one of 16 levels.
#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// Decodes 16 bytes to 32 values: the low nibbles, then the high ones.
struct NibbleLevels {
  TF_INLINE void operator()(const uint8_t* packed, float scale, float* out) const {
    emit(out, lookup(levels, load<U8>(packed) & nibble), splat(scale));
    emit(out + 16, lookup(levels, field(load<U8>(packed), 4, nibble)), splat(scale));
  }
  U8 levels;
  U8 nibble = every_byte(15);
};

TF_INLINE NibbleLevels iq4_levels() { return {.levels = load<U8>(packed_codebook(Codebook::Iq4).data())}; }

/// E2M1 doubled, to be whole numbers; the scales are halved to match. Code 8 is +0 in ggml.
TF_INLINE NibbleLevels e2m1_levels() {
  return {.levels = pinned(as<U8>(I8{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}))};
}

/// f16 d | 16 bytes
struct Iq4Nl {
  TF_INLINE void operator()(const uint8_t* block, float* out) const {
    decode(block + 2, load_half(block), out);
  }
  NibbleLevels decode = iq4_levels();
};

/// f16 d | the high 2 bits, then the low 4 bits, of eight scales offset by 32 | 8 runs of 16 bytes
struct Iq4Xs {
  TF_INLINE void operator()(const uint8_t* block, float* out) const {
    const float d = load_half(block);
    uint32_t high = load<uint16_t>(block + 2);
    auto low = load<uint32_t>(block + 4);
    for (size_t run = 0; run < 8; ++run, high >>= 2, low >>= 4) {
      const int scale = static_cast<int>((low & 15) | ((high & 3) << 4)) - 32;
      decode(block + 8 + 16 * run, d * static_cast<float>(scale), out + 32 * run);
    }
  }
  NibbleLevels decode = iq4_levels();
};

/// exponent e | 16 bytes. The scale 2^(e-128) is subnormal for e < 2, and finite for e = 255.
struct Mxfp4 {
  TF_INLINE void operator()(const uint8_t* block, float* out) const {
    const uint32_t e = block[0];
    decode(block + 1, std::bit_cast<float>(e < 2 ? 0x00200000U << e : (e - 1) << 23), out);
  }
  NibbleLevels decode = e2m1_levels();
};

/// Half of each unsigned E4M3 value. ggml ignores the top bit, and reads 0x7F (but not 0xFF) as 0.
const std::array<float, 256>& nvfp4_scales() {
  static const auto scales = [] {
    std::array<float, 256> table{};
    for (uint32_t byte = 0; byte < 256; ++byte) table[byte] = half_to_float((byte & 0x7F) << 7) * 128;
    table[0x7F] = 0;
    return table;
  }();
  return scales;
}

/// 4 scales | 4 runs of 8 bytes: low nibbles, then high
struct Nvfp4 {
  TF_INLINE void operator()(const uint8_t* block, float* out) const {
    TF_UNROLL for (size_t run = 0; run < 4; run += 2) {
      const auto packed = load<U8>(block + 4 + 8 * run);
      const auto low = as<U64>(lookup(table.levels, packed & table.nibble));
      const auto high = as<U64>(lookup(table.levels, field(packed, 4, table.nibble)));
      emit(out + 16 * run, as<U8>(__builtin_shufflevector(low, high, 0, 2)), splat(scales[block[run]]));
      emit(out + 16 * run + 16, as<U8>(__builtin_shufflevector(low, high, 1, 3)),
           splat(scales[block[run + 1]]));
    }
  }
  NibbleLevels table = e2m1_levels();
  const float* scales = nvfp4_scales().data();
};

}  // namespace

constexpr Kernel kIQ4_NL = make_kernel<Iq4Nl, 32, 18>();
constexpr Kernel kIQ4_XS = make_kernel<Iq4Xs, 256, 136>();
constexpr Kernel kMXFP4 = make_kernel<Mxfp4, 32, 17>();
constexpr Kernel kNVFP4 = make_kernel<Nvfp4, 64, 36>();

}  // namespace tensorferry::kernels
