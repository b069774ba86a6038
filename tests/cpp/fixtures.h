// Reads the files under tests/fixtures/data.
#pragma once

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

inline std::string fixture_path(const std::string& name) {
  return TENSORFERRY_TESTS_FOLDER "/fixtures/data/" + name;
}

template <class T = uint8_t>
std::vector<T> read_fixture(const std::string& name) {
  std::FILE* file = std::fopen(fixture_path(name).c_str(), "rb");
  REQUIRE_MESSAGE(file != nullptr, "missing fixture ", name);
  std::fseek(file, 0, SEEK_END);
  std::vector<T> values(std::ftell(file) / sizeof(T));
  std::fseek(file, 0, SEEK_SET);
  REQUIRE(std::fread(values.data(), sizeof(T), values.size(), file) == values.size());
  std::fclose(file);
  return values;
}

/// The index of the first value whose bits differ, any NaN matching any other; the size if there is none.
inline size_t first_difference(std::span<const float> actual, std::span<const float> expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    const bool same_bits = std::bit_cast<uint32_t>(actual[i]) == std::bit_cast<uint32_t>(expected[i]);
    if (!same_bits && !(std::isnan(actual[i]) && std::isnan(expected[i]))) return i;
  }
  return actual.size();
}
