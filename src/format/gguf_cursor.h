// The fields of a GGUF header, in any version and byte order.
#pragma once

#include <algorithm>

#include "core/bytes.h"

namespace tensorferry::format {

struct GgufEncoding {
  bool big_endian = false;
  uint8_t count_width = 8;  ///< Of counts, lengths and dimensions: 4 in version 1.
};

/// A metadata value type. Ids and widths are those of ggml's docs/gguf.md.
struct GgufValueType {
  static constexpr uint32_t kUint8 = 0;
  static constexpr uint32_t kFloat32 = 6;
  static constexpr uint32_t kBool = 7;
  static constexpr uint32_t kString = 8;
  static constexpr uint32_t kArray = 9;
  static constexpr uint32_t kFloat64 = 12;

  uint8_t width;         ///< 0 where it varies.
  const char* js_array;  ///< Without "Array".
};

inline constexpr GgufValueType kGgufValueTypes[] = {
    {1, "Uint8"},     {1, "Int8"},     {2, "Uint16"},  {2, "Int16"}, {4, "Uint32"},
    {4, "Int32"},     {4, "Float32"},  {1, nullptr},   {0, nullptr}, {0, nullptr},
    {8, "BigUint64"}, {8, "BigInt64"}, {8, "Float64"},
};

/// Reading past the end gives zeros and still moves on, so `position` then says how many bytes were needed at
/// least.
struct GgufCursor {
  /// Larger than any header, and too small to wrap when multiplied by a width.
  static constexpr uint64_t kHuge = uint64_t{1} << 40;

  Bytes bytes;
  GgufEncoding encoding;
  uint64_t position = 0;

  [[nodiscard, gnu::always_inline]] bool overran() const { return position > bytes.size(); }
  [[gnu::always_inline]] void skip(uint64_t count, uint32_t width = 1) {
    position += (count < kHuge ? count : kHuge) * width;
  }

  uint64_t integer(uint32_t width) {
    position += width;
    if (overran()) return 0;
    const uint8_t* field = bytes.data() + position - width;
    const uint64_t value = width == 8   ? load<uint64_t>(field)
                           : width == 4 ? load<uint32_t>(field)
                           : width == 2 ? load<uint16_t>(field)
                                        : *field;
    return encoding.big_endian ? std::byteswap(value) >> (64 - 8 * width) : value;
  }

  uint32_t u32() { return static_cast<uint32_t>(integer(4)); }

  /// Runs for each token of a vocabulary, so the usual encoding takes no call.
  [[gnu::always_inline]] uint64_t count() {
    if (encoding.big_endian || encoding.count_width != 8 || position + 8 > bytes.size())
      return integer(encoding.count_width);
    position += 8;
    return load<uint64_t>(bytes.data() + position - 8);
  }

  /// Passes over up to `most` strings whose lengths are at hand, and says how many. The last may overrun.
  uint64_t skip_strings(uint64_t most) {
    uint64_t skipped = 0;
    if (!encoding.big_endian && encoding.count_width == 8) {
      // Vocabularies are most of a header, so the usual encoding has a loop with nothing else in it.
      uint64_t at = position;
      for (; skipped < most && at + 8 <= bytes.size(); ++skipped)
        at += 8 + std::min(load<uint64_t>(bytes.data() + at), kHuge);
      position = at;
    }
    for (; skipped < most && position + encoding.count_width <= bytes.size(); ++skipped) skip(count());
    return skipped;
  }

  std::string_view text(uint64_t length) {
    skip(length);
    return overran() ? std::string_view() : as_text(bytes.subspan(position - length, length));
  }
};

}  // namespace tensorferry::format
