#include "core/result.h"

#include <array>

namespace tensorferry {
namespace {

void append_untrusted(std::string& out, std::string_view text) {
  constexpr size_t kLongest = 160;
  out += '"';
  uint8_t previous = 0;
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<uint8_t>(c);
    const bool c1_control = previous == 0xC2 && byte < 0xA0;
    if (c1_control) out.pop_back();
    out += byte < 0x20 || byte == 0x7F || c1_control ? '?' : c;
    previous = byte;
  }
  out += text.size() > kLongest ? "...\"" : "\"";
}

Failure locate(std::string Error::* field, const char* label, std::string_view name, Error error) {
  if ((error.*field).empty() && !name.empty()) {
    error.*field = name;
    error.message = concat({label, Quoted{name}, ": ", error.message});
  }
  return Failure(std::move(error));
}

}  // namespace

std::string_view error_code_name(ErrorCode code) {
  static constexpr std::array kNames = {
      "NOT_A_MODEL", "TRUNCATED", "MALFORMED", "LIMIT_EXCEEDED", "UNSUPPORTED_DTYPE", "SIZE_MISMATCH",
      "NOT_FOUND",   "INTEGRITY", "TOO_LARGE", "F16_OVERFLOW",   "INVALID_ARGUMENT"};
  return kNames[static_cast<size_t>(code)];
}

std::string concat(TextParts parts) {
  std::string out;
  for (const TextPart& part : parts) {
    switch (part.kind) {
      case TextPart::Kind::Plain: out += part.text; break;
      case TextPart::Kind::Number: out += std::to_string(part.number); break;
      case TextPart::Kind::Untrusted: append_untrusted(out, part.text); break;
    }
  }
  return out;
}

Failure fail(ErrorCode code, TextParts message) {
  return Failure(Error{.code = code, .message = concat(message)});
}

Failure fail_at(uint64_t offset, ErrorCode code, TextParts message) {
  return Failure(Error{.code = code, .message = concat(message), .offset = offset});
}

Failure in_tensor(std::string_view tensor, Error error) {
  return locate(&Error::tensor, "Tensor ", tensor, std::move(error));
}

Failure in_file(std::string_view file, Error error) {
  return locate(&Error::file, "File ", file, std::move(error));
}

}  // namespace tensorferry
