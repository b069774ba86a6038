// A string in a value_object. Embind would declare a std::string field as text or bytes.
#pragma once

#include <emscripten/val.h>

#include <string>

namespace tensorferry {

struct JsText : emscripten::val {
  JsText() = default;
  explicit JsText(const emscripten::val& text) : val(text) {}
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the string.
  JsText(const std::string& text) : val(text) {}
};

}  // namespace tensorferry
