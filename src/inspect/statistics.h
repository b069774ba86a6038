// One-pass statistics of a stream of values, in fixed memory.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "codec/value_sink.h"
#include "inspect/moments.h"
#include "inspect/value_counts.h"

namespace tensorferry {

/// A measure that needs a finite value is NaN if there is none.
struct Summary {
  double valid, min, max, mean, deviation, zeros, nans, infinities;

  static Summary of(const Moments& moments);
};

/// Gives a Summary, which is all that a scan of a whole model needs.
class Summarizer : public ValueSink {
 public:
  void take(uint64_t position, std::span<const float> values) override;
  void take(uint64_t position, std::span<const double> values) override;

  [[nodiscard]] Summary summary() const { return Summary::of(moments_); }

 private:
  Moments moments_;
};

/// Gives percentiles too. A short stream is kept whole, and the values of a longer one are counted.
class Statistics final : public Summarizer {
 public:
  static constexpr uint64_t kMostKeptValues = 65536;

  /// `count` is the number of values to come.
  explicit Statistics(uint64_t count);

  void take(uint64_t position, std::span<const float> values) override;
  void take(uint64_t position, std::span<const double> values) override;

  /// From 0 to 100, interpolated linearly as NumPy's is.
  double percentile(double percent);

  /// Visits the finite values: as they were if they were kept, and otherwise as ValueCounts gives them.
  void for_each(const ValueCounts::Visitor& visit);

 private:
  template <class T>
  void record(std::span<const T> values);
  /// The values at `rank` and the rank after it, in ascending order.
  std::pair<double, double> neighbours(double rank);

  std::vector<double> kept_;
  std::optional<ValueCounts> counts_;
};

}  // namespace tensorferry
