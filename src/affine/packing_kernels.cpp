#include "affine/packing_kernels.h"

#include <algorithm>

#include "core/simd.h"

namespace tensorferry {

using namespace simd;

void floats_to_bytes(const float* codes, size_t count, uint8_t* out) {
  // From 2^23 on, the lowest bits of a float count whole numbers. The low byte is read as a signed number.
  const F32 whole = pinned(splat(0x1.8p23F));
  const auto four = [&](size_t i) { return as<I32>(as<U32>(load<F32>(codes + i) + whole) << 24) >> 24; };
  for (size_t i = 0; i < count; i += 16) {
    store(out + i, narrow(narrow(four(i), four(i + 4)), narrow(four(i + 8), four(i + 12))));
  }
}

void make_unsigned(uint8_t* codes, size_t count, int lowest) {
  const U8 lowest_bytes = U8{} + static_cast<uint8_t>(lowest);
  for (size_t i = 0; i < count; i += 16) store(codes + i, load<U8>(codes + i) - lowest_bytes);
}

void pack_nibbles(const uint8_t* codes, size_t count, uint8_t* out) {
  // Each 16-bit lane holds two codes. Its low byte gets both, and is then read as a signed number.
  const auto pairs = [&](size_t i) {
    const auto lanes = load<U16>(codes + i);
    return as<I16>((lanes | (lanes >> 4)) << 8) >> 8;
  };
  for (size_t i = 0; i < count; i += 32) store(out + i / 2, narrow(pairs(i), pairs(i + 16)));
}

void pack_down_rows(const uint8_t* codes, size_t stride, size_t count, uint32_t bits, uint8_t* out,
                    size_t out_stride) {
  for (size_t first = 0; first < count; first += 16) {
    const auto row = [&](size_t index) { return load<U8>(codes + index * stride + first); };
    // Byte `index` of the words of 16 columns.
    const auto byte = [&](size_t index) {
      return bits == 8 ? row(index) : row(2 * index) | shift_up(row(2 * index + 1), 4);
    };
    const std::array bytes = {byte(0), byte(1), byte(2), byte(3)};
    const std::array low_halves = {as<U16>(zip_low(bytes[0], bytes[1])),
                                   as<U16>(zip_high(bytes[0], bytes[1]))};
    const std::array high_halves = {as<U16>(zip_low(bytes[2], bytes[3])),
                                    as<U16>(zip_high(bytes[2], bytes[3]))};
    const auto words = as<std::array<uint32_t, 16>>(
        std::array{zip_low(low_halves[0], high_halves[0]), zip_high(low_halves[0], high_halves[0]),
                   zip_low(low_halves[1], high_halves[1]), zip_high(low_halves[1], high_halves[1])});
    for (size_t i = 0; i < std::min<size_t>(16, count - first); ++i)
      store(out + (first + i) * out_stride, words[i]);
  }
}

}  // namespace tensorferry
