// Decodes a GGUF metadata value, when someone asks for it.
#pragma once

#include "core/sizes.h"
#include "format/gguf_cursor.h"

namespace tensorferry::format {

/// Receives the parts of a value in order. Ranges are within the value's bytes, as they have been rewritten.
class GgufValueSink {
 public:
  virtual ~GgufValueSink() = default;

  virtual void flag(bool value) = 0;
  /// A string, which need not be valid UTF-8.
  virtual void text(Range bytes) = 0;
  /// An array of strings, each ended by a zero byte.
  virtual void joined_texts(Range bytes) = 0;
  /// Little-endian numbers: an array, or one if `scalar`.
  virtual void numbers(const GgufValueType& type, Range bytes, bool scalar) = 0;
  virtual void begin_array() = 0;
  virtual void end_array() = 0;
  /// Stops the decoding.
  [[nodiscard]] virtual bool full() const = 0;
};

/// Decodes the bytes of a GgufEntry, which the parser has checked, and rewrites them in place. `raw_strings`
/// gives every string as an array of bytes. False if the sink became full.
bool decode_gguf_value(std::span<uint8_t> value, uint32_t type, GgufEncoding encoding, bool raw_strings,
                       GgufValueSink& sink);

}  // namespace tensorferry::format
