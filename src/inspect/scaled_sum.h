// Sums of products of doubles, which can be far outside the range of a double: 1e300 squared, for one.
#pragma once

#include <algorithm>
#include <cmath>

namespace tensorferry {

/// A power of two in whose units values up to `largest` can be squared and summed with neither overflow nor
/// underflow. It is 2^0 for every float and integer but zero.
inline int safe_exponent(double largest) {
  if (largest > 0x1p400) return 600;
  return largest < 0x1p-400 ? -600 : 0;
}

/// The number `scaled * 2^exponent`.
struct ScaledSum {
  double scaled = 0;
  int exponent = 0;

  void operator+=(ScaledSum term) {
    if (term.scaled == 0) return;
    const int common = scaled == 0 ? term.exponent : std::max(exponent, term.exponent);
    scaled = std::ldexp(scaled, exponent - common) + std::ldexp(term.scaled, term.exponent - common);
    exponent = common;
  }

  /// For a sum of `count` squares, whose exponent is even.
  [[nodiscard]] double root_of_mean(double count) const {
    return std::ldexp(std::sqrt(scaled / count), exponent / 2);
  }
};

}  // namespace tensorferry
