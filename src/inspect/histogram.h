// A histogram of a stream of values, with the bins of numpy.histogram.
#pragma once

#include <vector>

#include "codec/value_sink.h"

namespace tensorferry {

/// Finite values are counted in slots: slot 0 is below the range, then come the bins, then a slot above it.
///
/// Floats are first tallied by an estimate in f32. The few that lie too near an edge for the estimate to be
/// trusted, and those that are not finite, are then corrected one by one, so every count is exact.
class Histogram final : public ValueSink {
 public:
  struct Totals {
    double low, high, zeros;
  };

  /// Needs at least one bin, and `low <= high` with a finite difference. Equal ends are moved apart.
  Histogram(uint32_t bins, double low, double high);

  void take(uint64_t position, std::span<const float> values) override;
  void take(uint64_t position, std::span<const double> values) override;

  /// Counts a value that occurs `count` times.
  void add(double value, double count);

  /// The count in each slot.
  std::span<const double> counts();
  [[nodiscard]] Totals totals() const { return {low_, high_, zeros_}; }

 private:
  struct Estimator;

  [[nodiscard]] uint32_t exact_slot(double value) const;
  template <bool Paired>
  void tally(std::span<const float> values);
  void correct(const Estimator& estimator, std::span<const float> values);
  void flush();

  uint32_t bins_;
  double low_;
  double high_;
  double step_;
  bool can_estimate_;
  double zeros_ = 0;
  std::vector<double> counts_;

  /// With few slots, a square table in which one increment counts two values. Otherwise one table for each
  /// lane, so that neighbours in one bin do not wait for each other's increments.
  bool paired_;
  std::vector<uint32_t> tallies_;
  uint32_t tallied_ = 0;
  uint32_t tallied_zeros_ = 0;
};

}  // namespace tensorferry
