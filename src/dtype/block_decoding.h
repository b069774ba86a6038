// What the decoders are made of. Nearly every block comes down to runs of 16 signed bytes with one scale.
#pragma once

#include "core/half.h"
#include "core/simd.h"
#include "dtype/kernels.h"

namespace tensorferry::kernels {

using namespace simd;

template <class Decoder, uint32_t Values, uint32_t StoredBytes, class Out>
void decode_groups(const uint8_t* stored, size_t groups, Out out) {
  const Decoder decoder;
  for (; groups > 0; --groups, stored += StoredBytes, out = out + Values) decoder(stored, out);
}

/// Makes a kernel of a `Decoder`, whose members are its constants and whose call decodes one group. One whose
/// `Codes` have a group size writes only through emit(), and so serves for unpacking too.
template <class Decoder, uint32_t Values, uint32_t StoredBytes, IntegerCodes Codes = IntegerCodes{}>
constexpr Kernel make_kernel() {
  Kernel kernel{Values, decode_groups<Decoder, Values, StoredBytes, float*>, Codes};
  if constexpr (Codes.group_size != 0)
    kernel.unpack = decode_groups<Decoder, Values, StoredBytes, UnpackedBlocks>;
  return kernel;
}

TF_INLINE U8 every_byte(uint8_t value) { return pinned(U8{} + value); }
TF_INLINE U16 every_word(uint16_t value) { return pinned(U16{} + value); }

TF_INLINE float load_half(const uint8_t* from) { return half_to_float(load<uint16_t>(from)); }

/// Writes `code * scale` for 16 signed bytes.
TF_INLINE void emit(float* out, U8 codes, F32 scale) {
  const auto values = to_floats(codes);
  TF_UNROLL for (size_t i = 0; i < 4; ++i) store(out + 4 * i, values[i] * scale);
}

/// Writes `code * scale + offset` for 16 signed bytes.
TF_INLINE void emit(float* out, U8 codes, F32 scale, F32 offset) {
  const auto values = to_floats(codes);
  TF_UNROLL for (size_t i = 0; i < 4; ++i) store(out + 4 * i, values[i] * scale + offset);
}

/// Writes the codes, scale and offset themselves.
TF_INLINE void emit(UnpackedBlocks out, U8 codes, F32 scale, F32 offset = F32{}) {
  store(out.codes, codes);
  *out.scales = scale[0];
  *out.offsets = offset[0];
}

/// Spreads 16 bits over 16 bytes: lane i is 0xFF where bit i is set, else 0.
struct BitSpreader {
  TF_INLINE U8 operator()(uint32_t bits) const {
    const auto both = as<U8>(U32{} + bits);
    const U8 doubled = zip_low(both, both);
    const auto fourfold = as<U32>(zip_low(as<U16>(doubled), as<U16>(doubled)));
    const auto eightfold = as<U8>(__builtin_shufflevector(fourfold, fourfold, 0, 0, 1, 1));
    return as<U8>((eightfold & lane_bit) == lane_bit);
  }

  U8 lane_bit = pinned(U8{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});
};

}  // namespace tensorferry::kernels
