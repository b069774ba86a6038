#include <algorithm>
#include <cmath>

#include "inspect/lanes.h"
#include "inspect/statistics.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr size_t kBlock = 2048;      // Values whose moments are worked out together and then merged.
constexpr size_t kPartialSum = 256;  // Values that are summed in f32.
constexpr size_t kGroup = 16;        // Values in one turn of the vector loop.

/// MurmurHash3's finalizer, over a fixed seed.
uint32_t scramble(uint32_t bits) {
  bits += 0x9e3779b9;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  return bits ^ (bits >> 16);
}

/// Takes any values, in two passes.
template <class T>
[[gnu::noinline]] Moments scalar_moments(std::span<const T> values) {
  Moments result;
  double sum = 0;
  TF_ROLLED for (const double value : values) {
    if (std::isfinite(value)) {
      ++result.count;
      result.zeros += static_cast<double>(value == 0);
      result.min = std::min(result.min, value);
      result.max = std::max(result.max, value);
      sum += value;
    } else {
      ++(std::isnan(value) ? result.nans : result.infinities);
    }
  }
  result.mean = result.min == result.max ? result.min : sum / result.count;
  TF_ROLLED for (const double value : values) {
    if (std::isfinite(value)) result.squared_deviations += (value - result.mean) * (value - result.mean);
  }
  return result;
}

/// Takes whole groups. Sums of differences from `pivot` are kept in f32 for a few values a lane, then in
/// double. Falls back on scalar_moments() where that is not accurate or a value is not finite.
Moments vector_moments(std::span<const float> values, float pivot) {
  const F32 zero = pinned(F32{});
  F32 low = splat(values[0]), high = low;
  I32 zeros{};
  F64 sums{}, squares{};
  for (const float *at = values.data(), *end = at + values.size(); at != end;) {
    F32 sum = zero, square = zero;
    TF_ROLLED for (const float* stop = at + std::min<size_t>(kPartialSum, end - at); at != stop;
                   at += kGroup) {
      auto a = load<F32>(at), b = load<F32>(at + 4), c = load<F32>(at + 8), d = load<F32>(at + 12);
      low = min(low, min(min(a, b), min(c, d)));
      high = max(high, max(max(a, b), max(c, d)));
      zeros -= (a == zero) + (b == zero) + (c == zero) + (d == zero);
      a -= pivot, b -= pivot, c -= pivot, d -= pivot;
      sum += (a + b) + (c + d);
      square += (a * a + b * b) + (c * c + d * d);
    }
    sums += widen_low(sum) + widen_high(sum);
    squares += widen_low(square) + widen_high(square);
  }
  const double square = lane_sum(squares);
  if (!std::isfinite(square)) return scalar_moments(values);
  Moments result{.count = static_cast<double>(values.size()),
                 .min = min(min(low[0], low[1]), min(low[2], low[3])),
                 .max = max(max(high[0], high[1]), max(high[2], high[3])),
                 .mean = values[0],
                 .zeros = static_cast<double>(lane_sum(zeros))};
  if (result.min == result.max) return result;
  const double shift = lane_sum(sums) / result.count;
  result.mean = pivot + shift;
  result.squared_deviations = square - shift * shift * result.count;
  const bool cancelled = result.squared_deviations < square / 8;
  const bool underflowed = square < 1e-25;
  return cancelled || underflowed ? scalar_moments(values) : result;
}

/// Moves the values below `limit` to the front, without a branch on the data, and returns their number.
[[gnu::noinline]] size_t partition_below(std::span<double> values, double limit) {
  size_t below = 0;
  TF_ROLLED for (double& place : values) {
    const double value = place;
    place = values[below];
    values[below] = value;
    below += static_cast<size_t>(value < limit);
  }
  return below;
}

/// The value at `rank` in sorted order, by quickselect. Reorders the values, which are finite.
[[gnu::noinline]] double select(std::span<double> values, size_t rank) {
  for (;;) {
    const double pivot = values[scramble(values.size()) % values.size()];
    const size_t below = partition_below(values, pivot);
    if (rank < below) {
      values = values.first(below);
      continue;
    }
    const size_t not_above = below + partition_below(values.subspan(below), std::nextafter(pivot, HUGE_VAL));
    if (rank < not_above) return pivot;
    values = values.subspan(not_above);
    rank -= not_above;
  }
}

}  // namespace

[[gnu::noinline]] void Moments::merge(const Moments& other) {
  nans += other.nans;
  infinities += other.infinities;
  if (other.count == 0) return;
  const double share = other.count / (count + other.count);
  const double gap = other.mean - mean;
  squared_deviations += other.squared_deviations + gap * (gap * count * share);
  mean += gap * share;
  count += other.count;
  zeros += other.zeros;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

Statistics::Statistics(uint64_t count)
    : stretches_(std::min<uint64_t>(count, kSampleSize)),
      stretch_length_(count > kSampleSize ? static_cast<double>(count) / kSampleSize : 1),
      sample_(stretches_) {}

template <class T>
void Statistics::sample(uint64_t position, std::span<const T> values) {
  const auto first = static_cast<double>(position);
  // Starts a stretch early, in case the division rounds up.
  auto stretch = static_cast<uint32_t>(std::clamp<double>(first / stretch_length_ - 1, 0, stretches_));
  for (; stretch < stretches_ && sampled_ < stretches_; ++stretch) {
    const double index = std::floor((stretch + scramble(stretch) * 0x1p-32) * stretch_length_) - first;
    if (index >= static_cast<double>(values.size())) break;
    if (index < 0) continue;
    const double value = values[static_cast<size_t>(index)];
    if (std::isfinite(value)) sample_[sampled_++] = value;
  }
}

void Statistics::take(uint64_t position, std::span<const float> values) {
  sample(position, values);
  while (values.size() >= kGroup) {
    const size_t count = std::min(kBlock, values.size() / kGroup * kGroup);
    // Differences from zero are exact, so the mean so far is the pivot only where it outweighs the spread.
    const bool off_centre = moments_.mean * moments_.mean * moments_.count > moments_.squared_deviations;
    moments_.merge(vector_moments(values.first(count), off_centre ? static_cast<float>(moments_.mean) : 0));
    values = values.subspan(count);
  }
  moments_.merge(scalar_moments(values));
}

void Statistics::take(uint64_t position, std::span<const double> values) {
  sample(position, values);
  moments_.merge(scalar_moments(values));
}

[[gnu::noinline]] double Statistics::percentile(double percent) {
  if (percent <= 0) return moments_.min;
  if (percent >= 100) return moments_.max;
  // The sample can miss every finite value of a slice that has very few.
  if (sampled_ == 0) return percent < 50 ? moments_.min : moments_.max;
  const std::span values(sample_.data(), sampled_);
  const double place = percent / 100 * static_cast<double>(sampled_ - 1);
  const auto rank = static_cast<size_t>(place);
  const double below = select(values, rank);
  if (rank + 1 == sampled_) return below;
  double above = moments_.max;
  TF_ROLLED for (const double value : values.subspan(rank + 1)) above = std::min(above, value);
  // NumPy interpolates from the nearer end.
  const double part = place - static_cast<double>(rank);
  return part < 0.5 ? below + (above - below) * part : above - (above - below) * (1 - part);
}

Summary Statistics::summarize(double lower_percentile, double upper_percentile) {
  Moments& all = moments_;
  if (all.count == 0) all.min = all.max = all.mean = NAN;
  return {.valid = all.count,
          .min = all.min,
          .max = all.max,
          .mean = all.mean,
          .deviation = std::sqrt(all.squared_deviations / all.count),
          .zeros = all.zeros,
          .nans = all.nans,
          .infinities = all.infinities,
          .lower_percentile = percentile(lower_percentile),
          .upper_percentile = percentile(upper_percentile)};
}

}  // namespace tensorferry
