// One-pass statistics of a stream of values, in fixed memory.
#pragma once

#include <limits>
#include <vector>

#include "codec/value_sink.h"

namespace tensorferry {

/// Counts, extremes and the first two moments of the finite values.
struct Moments {
  double count = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double mean = 0;
  double squared_deviations = 0;
  double zeros = 0;
  double nans = 0;
  double infinities = 0;

  /// Becomes the moments of both sets, by the pairwise update of Chan, Golub and LeVeque.
  void merge(const Moments& other);
};

/// A measure that needs a finite value is NaN if there is none.
struct Summary {
  double valid, min, max, mean, deviation, zeros, nans, infinities, lower_percentile, upper_percentile;
};

class Statistics final : public ValueSink {
 public:
  static constexpr uint32_t kSampleSize = 65536;

  /// The positions below `count` are sampled for percentiles: all of them up to kSampleSize, else a seeded
  /// one from each of kSampleSize equal stretches. The sample is the same however the runs are cut or
  /// ordered.
  explicit Statistics(uint64_t count);

  void take(uint64_t position, std::span<const float> values) override;
  void take(uint64_t position, std::span<const double> values) override;

  /// Percentiles are from 0 to 100, and interpolate linearly as NumPy's do. Call this after the last take().
  Summary summarize(double lower_percentile, double upper_percentile);

 private:
  template <class T>
  void sample(uint64_t position, std::span<const T> values);
  double percentile(double percent);

  Moments moments_;
  uint32_t stretches_;
  double stretch_length_;
  std::vector<double> sample_;  ///< Finite values in the first `sampled_` places.
  size_t sampled_ = 0;
};

}  // namespace tensorferry
