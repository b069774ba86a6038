#include "core/limits.h"
#include "format/gguf.h"

namespace tensorferry::format {
namespace {

class ValueWriter {
 public:
  ValueWriter(std::span<uint8_t> value, GgufEncoding encoding, bool raw_strings, JsonWriter& out)
      : value_(value), in_{.bytes = value, .encoding = encoding}, raw_strings_(raw_strings), out_(out) {}

  /// The parser has checked the types, the nesting and the lengths. False if the JSON would pass its limit.
  bool write(uint32_t type) {
    if (type == GgufValueType::kArray) return write_array();
    if (type == GgufValueType::kString) {
      write_string();
    } else if (type == GgufValueType::kBool) {
      out_.flag(in_.integer(1) != 0);
    } else {
      begin_numbers(type, 1).key("scalar").flag(true).end_object();
    }
    return true;
  }

 private:
  /// Longer strings are left as bytes, since the JSON writer reserves six times their length.
  static constexpr uint64_t kLongestInlineString = 1024;

  bool write_array() {
    const uint32_t type = in_.u32();
    const uint64_t count = in_.count();
    if (kGgufValueTypes[type].js_array != nullptr) {
      begin_numbers(type, count).end_object();
      return true;
    }
    if (type == GgufValueType::kString && !raw_strings_ && join_strings(count)) return true;
    out_.begin_array();
    for (uint64_t i = 0; i < count; ++i) {
      if (!write(type) || out_.view().size() > limits::kHeaderBytes) return false;
    }
    out_.end_array();
    return true;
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
    out_.begin_object()
        .key("offset")
        .size(start)
        .key("size")
        .size(end - start)
        .key("joined")
        .flag(true)
        .end_object();
    return true;
  }

  void write_string() {
    const uint64_t length = in_.count();
    if (raw_strings_) {
      begin_numbers(0, length).end_object();
    } else if (length > kLongestInlineString) {
      begin_bytes(length).end_object();
    } else {
      out_.text(in_.text(length));
    }
  }

  JsonWriter& begin_numbers(uint32_t type, uint64_t count) {
    const auto [width, js_array] = kGgufValueTypes[type];
    for (size_t i = 0; in_.encoding.big_endian && i < count; ++i) {
      std::ranges::reverse(value_.subspan(in_.position + i * width, width));
    }
    return begin_bytes(count * width).key("array").text(concat({js_array, "Array"}));
  }

  JsonWriter& begin_bytes(uint64_t size) {
    out_.begin_object().key("offset").size(in_.position).key("size").size(size);
    in_.skip(size);
    return out_;
  }

  std::span<uint8_t> value_;
  GgufCursor in_;
  bool raw_strings_;
  JsonWriter& out_;
};

}  // namespace

Status write_gguf_value(std::span<uint8_t> value, uint32_t type, GgufEncoding encoding, bool raw_strings,
                        JsonWriter& out) {
  if (ValueWriter(value, encoding, raw_strings, out).write(type)) return {};
  return over_limit("bytes in a decoded metadata value", limits::kHeaderBytes);
}

}  // namespace tensorferry::format
