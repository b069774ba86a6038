// ASCII helpers for names.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace tensorferry {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

inline std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

constexpr bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

/// Whether `matches` holds for any of the space-separated `words`.
constexpr bool any_word(std::string_view words, auto matches) {
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    if (matches(words.substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

/// Whether `text` is one of the space-separated `words`.
constexpr bool is_one_of(std::string_view text, std::string_view words) {
  return any_word(words, [text](std::string_view word) { return word == text; });
}

}  // namespace tensorferry
