// How values and errors cross to JavaScript. Embind declares every binding to TypeScript. Bulk bytes go
// through slots, and JSON crosses only where it is the user's own data.
#pragma once

#include <emscripten/val.h>

#include "core/json.h"

extern "C" {
// Defined in host.js. A slot is an index into the arrays that JavaScript lent for the running call.
void tf_copy_in(uint32_t slot, double offset, void* to, size_t count);
void tf_copy_out(uint32_t slot, double offset, const void* from, size_t count);
}

namespace tensorferry {

/// A Float64Array: many sizes at once, or a shape. Those that C++ returns are JavaScript's own copies.
struct Doubles : emscripten::val {
  Doubles() = default;
  explicit Doubles(const val& value) : val(value) {}
  explicit Doubles(std::span<const double> values);

  [[nodiscard]] std::vector<double> values() const;
};

/// A number from JavaScript as a size. All that is not a whole number below 2^53 becomes kMaxSize.
uint64_t to_size(double number);

/// Keeps the error for `lastError()`, and returns undefined.
emscripten::val failed(const Error& error);

/// Whether the call worked. If not, its error is kept for `lastError()`.
bool succeeded(const Status& status);

/// A view of the text, which stays valid until the next answer.
emscripten::val answer(std::string_view text);

}  // namespace tensorferry
