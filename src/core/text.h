// ASCII helpers for names.
#pragma once

#include <algorithm>
#include <initializer_list>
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

/// A braced list of words, such as `{"F16", "BF16"}`.
using Words = std::initializer_list<const char*>;

inline bool is_one_of(std::string_view text, Words words) { return std::ranges::contains(words, text); }

inline bool starts_with_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [text](const char* word) { return text.starts_with(word); });
}

inline bool ends_with_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [text](const char* word) { return text.ends_with(word); });
}

inline bool contains_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [text](const char* word) { return text.contains(word); });
}

/// The words with commas between them, for a message.
inline std::string comma_separated(const auto& words) {
  std::string list;
  for (const auto& word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

}  // namespace tensorferry
