#include "marshal.h"

#include "js_text.h"

#include <emscripten/bind.h>
#include <emscripten/heap.h>
#include <malloc.h>

extern "C" {
// Defined in host.js.
emscripten::EM_VAL tf_new_doubles(const double* from, size_t count);
size_t tf_count_doubles(emscripten::EM_VAL value);
void tf_read_doubles(emscripten::EM_VAL value, double* to);
}

namespace tensorferry {
namespace {

Error& last_error() {
  static Error error;
  return error;
}

/// Texts are empty, and the offset negative, where the error has none.
struct ErrorRecord {
  JsText code;
  JsText message;
  JsText file;
  JsText tensor;
  double offset = -1;
};

ErrorRecord take_last_error() {
  Error error = std::move(last_error());
  return {std::string(error_code_name(error.code)), error.message, error.file, error.tensor,
          error.offset ? static_cast<double>(*error.offset) : -1};
}

void blame_tensor(const std::string& name) {
  last_error() = in_tensor(name, std::move(last_error())).error();
}

double heap_bytes() { return emscripten_get_heap_size(); }

double heap_used_bytes() {
  answer("");  // The last answer may be large, and is no longer needed.
  return mallinfo().uordblks;
}

}  // namespace

Doubles::Doubles(std::span<const double> values)
    : val(take_ownership(tf_new_doubles(values.data(), values.size()))) {}

std::vector<double> Doubles::values() const {
  std::vector<double> numbers(tf_count_doubles(as_handle()));
  tf_read_doubles(as_handle(), numbers.data());
  return numbers;
}

uint64_t to_size(double number) {
  const bool is_size =
      number >= 0 && number < static_cast<double>(kMaxSize) && number == __builtin_floor(number);
  return is_size ? static_cast<uint64_t>(number) : kMaxSize;
}

emscripten::val failed(const Error& error) {
  last_error() = error;
  return emscripten::val::undefined();
}

bool succeeded(const Status& status) {
  if (!status) last_error() = status.error();
  return status.has_value();
}

emscripten::val answer(std::string_view text) {
  static std::string kept;
  std::string(text).swap(kept);  // Frees the previous answer, which may have been large.
  return emscripten::val(
      emscripten::typed_memory_view(kept.size(), reinterpret_cast<const uint8_t*>(kept.data())));
}

EMSCRIPTEN_BINDINGS(marshal) {
  emscripten::register_type<Doubles>("Float64Array");
  emscripten::value_object<ErrorRecord>("ErrorRecord")
      .field("code", &ErrorRecord::code)
      .field("message", &ErrorRecord::message)
      .field("file", &ErrorRecord::file)
      .field("tensor", &ErrorRecord::tensor)
      .field("offset", &ErrorRecord::offset);
  emscripten::function("lastError", take_last_error);
  emscripten::function("blameTensor(name)", blame_tensor);
  emscripten::function("heapBytes", heap_bytes);
  emscripten::function("heapUsedBytes", heap_used_bytes);
}

}  // namespace tensorferry
