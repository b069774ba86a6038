// The distance between two streams of values, summed in double.
#pragma once

#include <cstdint>
#include <span>

#include "inspect/scaled_sum.h"

namespace tensorferry {

/// Pairs that hold a NaN or an infinity are only counted. A measure that has no value is NaN.
struct Distance {
  double rmse;
  double max_error;
  double max_error_position;
  double relative_error;  ///< The norm of `a - b` over that of `a`; zero where they are equal.
  double cosine;
  double valid;
  double non_finite;
  double non_finite_changes;  ///< Those of `non_finite` that are not two NaNs, or one infinity twice.
};

class Comparison {
 public:
  /// `a` and `b` are of one length, and start at `position` in their streams.
  void take(uint64_t position, std::span<const float> a, std::span<const float> b);
  void take(uint64_t position, std::span<const double> a, std::span<const double> b);

  [[nodiscard]] Distance distance() const;

 private:
  template <class T>
  void take_one_by_one(uint64_t position, std::span<const T> a, std::span<const T> b);
  void note_error(uint64_t position, double error);

  ScaledSum squared_error_, ab_, aa_, bb_;
  double max_error_ = -1;
  uint64_t max_error_position_ = 0;
  double valid_ = 0;
  double non_finite_ = 0;
  double non_finite_changes_ = 0;
};

}  // namespace tensorferry
