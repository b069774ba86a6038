// Size arithmetic that never wraps. Sizes are 64-bit because size_t has 32 bits in wasm.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tensorferry {

/// The largest size, count or offset: JavaScript numbers are exact up to here.
inline constexpr uint64_t kMaxSize = (uint64_t{1} << 53) - 1;
inline constexpr uint64_t kMiB = uint64_t{1} << 20;

/// Dimensions, outermost first.
using Shape = std::vector<uint64_t>;

/// `count` bytes or elements from `first`.
struct Range {
  uint64_t first = 0;
  uint64_t count = 0;

  [[nodiscard]] constexpr uint64_t end() const { return first + count; }
  [[nodiscard]] constexpr uint64_t last() const { return first + count - 1; }
  bool operator==(const Range&) const = default;
};

constexpr std::optional<uint64_t> checked_add(uint64_t a, uint64_t b) {
  if (a > kMaxSize || b > kMaxSize - a) return std::nullopt;
  return a + b;
}

constexpr std::optional<uint64_t> checked_multiply(uint64_t a, uint64_t b) {
  if (a > kMaxSize || b > kMaxSize || (b != 0 && a > kMaxSize / b)) return std::nullopt;
  return a * b;
}

constexpr uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr uint64_t round_up(uint64_t a, uint64_t multiple) { return divide_up(a, multiple) * multiple; }
constexpr uint64_t round_down(uint64_t a, uint64_t multiple) { return a - a % multiple; }

/// The product of the dimensions. A zero does not excuse the others, so any part of the shape multiplies
/// safely.
constexpr std::optional<uint64_t> element_count(std::span<const uint64_t> shape) {
  uint64_t product = 1;
  bool empty = false;
  for (const uint64_t dimension : shape) {
    empty |= dimension == 0;
    const auto next = checked_multiply(product, dimension == 0 ? 1 : dimension);
    if (!next) return std::nullopt;
    product = *next;
  }
  return empty ? 0 : product;
}

/// The last dimension; 1 for a scalar.
constexpr uint64_t column_count(std::span<const uint64_t> shape) { return shape.empty() ? 1 : shape.back(); }

/// The product of all dimensions but the last, of a shape that element_count accepts.
constexpr uint64_t row_count(std::span<const uint64_t> shape) {
  return shape.empty() ? 1 : element_count(shape.first(shape.size() - 1)).value_or(0);
}

}  // namespace tensorferry
