#include "core/number_text.h"

#ifndef __EMSCRIPTEN__
#include <charconv>
#include <cstdlib>
#include <string>

double tf_parse_number(const char* text, size_t length) {
  return std::strtod(std::string(text, length).c_str(), nullptr);
}

size_t tf_format_number(double value, char* out) { return std::to_chars(out, out + 32, value).ptr - out; }
#endif
