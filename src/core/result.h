// Errors as values. The module is built without exceptions, so every function that can fail returns a Result.
#pragma once

#include <concepts>
#include <cstdint>
#include <expected>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tensorferry {

/// The subset of the public error codes that C++ can raise.
enum class ErrorCode : uint8_t {
  NotAModel,
  Truncated,
  Malformed,
  LimitExceeded,
  UnsupportedDtype,
  SizeMismatch,
  NotFound,
  Integrity,
  TooLarge,
  F16Overflow,
  InvalidArgument,
};

/// The public spelling, such as "NOT_A_MODEL".
std::string_view error_code_name(ErrorCode code);

struct Error {
  ErrorCode code = ErrorCode::Malformed;
  std::string message;  ///< Names the cause and the remedy.
  std::string file;
  std::string tensor;
  std::optional<uint64_t> offset;
};

template <class T>
using Result = std::expected<T, Error>;
using Status = Result<void>;
/// Converts to a failed Result of any type.
using Failure = std::unexpected<Error>;

/// Text from a file or a caller. It is quoted, shortened and stripped of control characters in messages.
struct Quoted {
  std::string_view text;
};

/// One piece of a message.
struct TextPart {
  enum class Kind : uint8_t { Plain, Number, Untrusted };

  // NOLINTBEGIN(google-explicit-constructor): parts are written as a braced list.
  TextPart(const char* literal) : text(literal) {}
  TextPart(std::string_view plain) : text(plain) {}
  TextPart(const std::string& plain) : text(plain) {}
  TextPart(Quoted quoted) : kind(Kind::Untrusted), text(quoted.text) {}
  TextPart(std::integral auto value) : kind(Kind::Number), number(static_cast<uint64_t>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  Kind kind = Kind::Plain;
  std::string_view text;
  uint64_t number = 0;
};

using TextParts = std::initializer_list<TextPart>;

std::string concat(TextParts parts);
Failure fail(ErrorCode code, TextParts message);
Failure fail_at(uint64_t offset, ErrorCode code, TextParts message);

/// Adds the tensor or file to an error, and to the front of its message, unless it has one.
Failure in_tensor(std::string_view tensor, Error error);
Failure in_file(std::string_view file, Error error);
inline Failure in_tensor(std::string_view tensor, Failure failure) {
  return in_tensor(tensor, std::move(failure.error()));
}
inline Failure in_file(std::string_view file, Failure failure) {
  return in_file(file, std::move(failure.error()));
}

}  // namespace tensorferry

/// Returns the error of a failed Result to the caller.
#define TF_CHECK(result)                                        \
  if (auto tf_checked = (result); !tf_checked) {                \
    return tensorferry::Failure(std::move(tf_checked.error())); \
  }

/// Declares `name` as the value of a Result, or returns its error to the caller.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared, not evaluated.
#define TF_TRY(name, result)                                                         \
  auto name##_result = (result);                                                     \
  if (!name##_result) return tensorferry::Failure(std::move(name##_result.error())); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
