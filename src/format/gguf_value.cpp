#include "format/gguf_value.h"

namespace tensorferry::format {
namespace {

class ValueDecoder {
 public:
  ValueDecoder(std::span<uint8_t> value, GgufEncoding encoding, bool raw_strings, GgufValueSink& sink)
      : value_(value), in_{.bytes = value, .encoding = encoding}, raw_strings_(raw_strings), sink_(sink) {}

  void decode(uint32_t type) {
    if (type == GgufValueType::kArray) {
      decode_array();
    } else if (type == GgufValueType::kBool) {
      sink_.flag(in_.integer(1) != 0);
    } else if (type != GgufValueType::kString) {
      decode_numbers(type, 1, true);
    } else if (raw_strings_) {
      decode_numbers(GgufValueType::kUint8, in_.count(), false);
    } else {
      sink_.text(take(in_.count()));
    }
  }

 private:
  void decode_array() {
    const uint32_t type = in_.u32();
    const uint64_t count = in_.count();
    if (kGgufValueTypes[type].js_array != nullptr) return decode_numbers(type, count, false);
    if (type == GgufValueType::kString && !raw_strings_ && join_strings(count)) return;
    sink_.begin_array();
    for (uint64_t i = 0; i < count && !sink_.full(); ++i) decode(type);
    sink_.end_array();
  }

  /// Splitting one text is by far the fastest way to make many strings. False if one holds the separator.
  bool join_strings(uint64_t count) {
    GgufCursor scan = in_;
    for (uint64_t i = 0; i < count; ++i) {
      if (scan.text(scan.count()).contains('\0')) return false;
    }
    const size_t start = in_.position;
    size_t end = start;
    for (uint64_t i = 0; i < count; ++i) {
      for (const char c : in_.text(in_.count())) value_[end++] = c;
      value_[end++] = 0;
    }
    sink_.joined_texts({start, end - start});
    return true;
  }

  void decode_numbers(uint32_t type, uint64_t count, bool scalar) {
    const uint8_t width = kGgufValueTypes[type].width;
    for (size_t i = 0; in_.encoding.big_endian && i < count; ++i) {
      std::ranges::reverse(value_.subspan(in_.position + i * width, width));
    }
    sink_.numbers(kGgufValueTypes[type], take(count * width), scalar);
  }

  Range take(uint64_t size) {
    in_.skip(size);
    return {in_.position - size, size};
  }

  std::span<uint8_t> value_;
  GgufCursor in_;
  bool raw_strings_;
  GgufValueSink& sink_;
};

}  // namespace

bool decode_gguf_value(std::span<uint8_t> value, uint32_t type, GgufEncoding encoding, bool raw_strings,
                       GgufValueSink& sink) {
  ValueDecoder(value, encoding, raw_strings, sink).decode(type);
  return !sink.full();
}

}  // namespace tensorferry::format
