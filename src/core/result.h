// Errors as values. The module is built without exceptions, so every function that can fail returns a Result.
#pragma once

#include <concepts>
#include <cstdint>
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

// These three stand in for std::expected. An error is one pointer, passed in a register, which takes a tenth
// off the size of the module.
// NOLINTBEGIN(google-explicit-constructor): a function returns its value or a failure as it is.

/// Owns an error, or nothing once it has been moved from.
class [[clang::trivial_abi]] [[nodiscard]] Failure {
 public:
  explicit Failure(Error error);
  Failure(Failure&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Failure& operator=(Failure&& other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  [[gnu::always_inline]] ~Failure() {
    if (error_ != nullptr) destroy(error_);
  }

  [[nodiscard]] Error& error() const { return *error_; }

 private:
  friend class Status;
  Failure() = default;
  static void destroy(Error* error);

  Error* error_ = nullptr;
};

class [[clang::trivial_abi]] [[nodiscard]] Status {
 public:
  Status() = default;
  [[gnu::always_inline]] Status(Failure failure) : failure_(std::move(failure)) {}

  [[nodiscard]] bool has_value() const { return failure_.error_ == nullptr; }
  explicit operator bool() const { return has_value(); }
  [[nodiscard]] Error& error() const { return failure_.error(); }
  /// Moves the failure out, to pass it on.
  [[gnu::always_inline]] Failure failure() { return std::move(failure_); }

 private:
  Failure failure_;
};

template <class T>
class [[nodiscard]] Result : private Status {
 public:
  [[gnu::always_inline]] Result(Failure failure) : Status(std::move(failure)) {}
  template <class From = T>
    requires std::constructible_from<T, From> && (!std::same_as<std::remove_cvref_t<From>, Result>)
  Result(From&& value) : value_(std::forward<From>(value)) {}
  Result(Result&& other) noexcept : Status(other.failure()) {
    if (has_value()) std::construct_at(&value_, std::move(other.value_));
  }
  ~Result() {
    if (holds_value_) std::destroy_at(&value_);
  }

  using Status::error;
  using Status::failure;
  using Status::has_value;
  using Status::operator bool;
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  bool holds_value_ = has_value();  ///< Kept apart, because the failure may be moved out.
  union {
    T value_;
  };
};
// NOLINTEND(google-explicit-constructor)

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
Failure in_tensor(std::string_view tensor, Failure failure);
Failure in_file(std::string_view file, Failure failure);

}  // namespace tensorferry

/// Returns the error of a failed Result to the caller.
#define TF_CHECK(result)                         \
  if (auto tf_checked = (result); !tf_checked) { \
    return tf_checked.failure();                 \
  }

/// Declares `name` as the value of a Result, or returns its error to the caller.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared, not evaluated.
#define TF_TRY(name, result)                          \
  auto name##_result = (result);                      \
  if (!name##_result) return name##_result.failure(); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
