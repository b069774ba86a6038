#include "inspect/statistics.h"

#include <algorithm>
#include <cmath>

namespace tensorferry {

Summary Summary::of(const Moments& moments) {
  const auto measure = [&](double value) { return moments.count > 0 ? value : NAN; };
  return {.valid = moments.count,
          .min = measure(moments.min),
          .max = measure(moments.max),
          .mean = measure(moments.mean),
          .deviation = measure(moments.deviation()),
          .zeros = moments.zeros,
          .nans = moments.nans,
          .infinities = moments.infinities};
}

void Summarizer::take(uint64_t /*position*/, std::span<const float> values) { moments_.take(values); }
void Summarizer::take(uint64_t /*position*/, std::span<const double> values) { moments_.take(values); }

Statistics::Statistics(uint64_t count) {
  if (count > kMostKeptValues) {
    counts_.emplace();
  } else {
    kept_.reserve(count);
  }
}

template <class T>
void Statistics::record(std::span<const T> values) {
  if (counts_) return counts_->take(values);
  for (const T value : values) {
    if (std::isfinite(value)) kept_.push_back(value);
  }
}

void Statistics::take(uint64_t position, std::span<const float> values) {
  Summarizer::take(position, values);
  record(values);
}

void Statistics::take(uint64_t position, std::span<const double> values) {
  Summarizer::take(position, values);
  record(values);
}

void Statistics::for_each(const ValueCounts::Visitor& visit) {
  if (counts_) counts_->for_each(visit);
  for (const double value : kept_) visit(value, 1);
}

std::pair<double, double> Statistics::neighbours(double rank) {
  if (!counts_) {
    const auto below = kept_.begin() + static_cast<ptrdiff_t>(rank);
    std::nth_element(kept_.begin(), below, kept_.end());
    return {*below, *std::min_element(below + 1, kept_.end())};
  }
  double before = 0, below = 0, above = 0;
  counts_->for_each([&](double value, double count) {
    if (before <= rank) below = value;
    if (before <= rank + 1) above = value;
    before += count;
  });
  // The middle of the first or last bucket may lie beyond the extreme.
  const Summary all = summary();
  return {std::clamp(below, all.min, all.max), std::clamp(above, all.min, all.max)};
}

double Statistics::percentile(double percent) {
  const Summary all = summary();
  const double place = percent / 100 * (all.valid - 1);
  if (place <= 0) return all.min;
  if (place >= all.valid - 1) return all.max;
  const double rank = std::floor(place);
  const auto [below, above] = neighbours(rank);
  // NumPy interpolates from the nearer end.
  const double part = place - rank;
  return part < 0.5 ? below + (above - below) * part : above - (above - below) * (1 - part);
}

}  // namespace tensorferry
