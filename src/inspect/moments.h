// Counts, extremes, mean and deviation of a stream of values, in one pass.
#pragma once

#include <limits>
#include <span>

#include "inspect/scaled_sum.h"

namespace tensorferry {

/// All but `nans` and `infinities` describe the finite values.
struct Moments {
  double count = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double mean = 0;
  ScaledSum squared_deviations;
  double zeros = 0;
  double nans = 0;
  double infinities = 0;

  void take(std::span<const float> values);
  void take(std::span<const double> values);

  /// Becomes the moments of both sets, by the pairwise update of Chan, Golub and LeVeque.
  void merge(const Moments& other);

  /// The population standard deviation.
  [[nodiscard]] double deviation() const { return squared_deviations.root_of_mean(count); }
};

}  // namespace tensorferry
