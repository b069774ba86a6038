// Moves integer codes between floats, bytes and packed words. Each function works on 16 codes at a time, so
// every array must have room for its count rounded up to a multiple of kPackingSlack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorferry {

inline constexpr size_t kPackingSlack = 32;

/// Writes the low byte of each float, which is a whole number from -128 to 255.
void floats_to_bytes(const float* codes, size_t count, uint8_t* out);

/// Subtracts `lowest` from each byte, wrapping.
void make_unsigned(uint8_t* codes, size_t count, int lowest);

/// Packs each two codes into a byte, the first in its low nibble. `out` may be `codes`.
void pack_nibbles(const uint8_t* codes, size_t count, uint8_t* out);

/// Packs the `32 / bits` rows of `codes`, which lie `stride` bytes apart, into one word for each of `count`
/// columns. Column `i` goes to `out + i * out_stride`, and nothing else is written.
void pack_down_rows(const uint8_t* codes, size_t stride, size_t count, uint32_t bits, uint8_t* out,
                    size_t out_stride);

}  // namespace tensorferry
