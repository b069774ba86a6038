// ASCII helpers for names. Here and elsewhere, literals are taken as `const char*`: in WebAssembly, building
// a string_view of one costs four times the code at every call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace tensorferry {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

inline std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

[[gnu::noinline]] inline bool operator==(const std::string_view& text, const char* literal) {
  return text == std::string_view(literal);
}

constexpr bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

/// How a text may hold a word.
enum class Match : uint8_t { Whole, Start, End, Anywhere };

/// Whether `text` holds any of the space-separated `words`.
[[gnu::noinline]] inline bool has_word(const std::string_view& text, Match match, const char* words) {
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (match == Match::Whole   ? text == word
        : match == Match::Start ? text.starts_with(word)
        : match == Match::End   ? text.ends_with(word)
                                : text.contains(word)) {
      return true;
    }
  }
  return false;
}

inline bool is_one_of(const std::string_view& text, const char* words) {
  return has_word(text, Match::Whole, words);
}

}  // namespace tensorferry
