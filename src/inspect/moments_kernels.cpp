#include <algorithm>
#include <cmath>

#include "inspect/lanes.h"
#include "inspect/moments.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr size_t kBlock = 4096;      // Values whose moments are worked out together and then merged.
constexpr size_t kPartialSum = 256;  // Values that are summed in f32.
constexpr size_t kGroup = 16;        // Values in one turn of the vector loop.

/// Takes any values, in three passes.
template <class T>
[[gnu::noinline]] Moments scalar_moments(std::span<const T> values) {
  Moments result;
  TF_ROLLED for (const double value : values) {
    if (std::isfinite(value)) {
      ++result.count;
      result.zeros += static_cast<double>(value == 0);
      result.min = std::min(result.min, value);
      result.max = std::max(result.max, value);
    } else {
      ++(std::isnan(value) ? result.nans : result.infinities);
    }
  }
  result.mean = result.min;
  if (result.min >= result.max) return result;

  const int exponent = safe_exponent(std::max(-result.min, result.max));
  const double scale = std::ldexp(1.0, -exponent);
  double sum = 0, squares = 0;
  TF_ROLLED for (const double value : values) {
    if (std::isfinite(value)) sum += value * scale;
  }
  const double mean = sum / result.count;
  TF_ROLLED for (const double value : values) {
    if (std::isfinite(value)) squares += (value * scale - mean) * (value * scale - mean);
  }
  result.mean = mean / scale;
  result.squared_deviations = {squares, 2 * exponent};
  return result;
}

/// Takes whole groups. Sums of differences from `pivot` are kept in f32 for a few values a lane, then in
/// double. Where that is not accurate it tries again about the mean that it found, and then falls back on
/// scalar_moments(), as it does for a value that is not finite.
/// `Centred` says that the pivot is zero, which saves the subtractions.
template <bool Centred>
Moments vector_moments(std::span<const float> values, float pivot, bool may_retry = true) {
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
      if constexpr (!Centred) a -= pivot, b -= pivot, c -= pivot, d -= pivot;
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
  result.squared_deviations = {square - shift * shift * result.count};
  const bool cancelled = result.squared_deviations.scaled < square / 2;
  if (cancelled && may_retry) return vector_moments<false>(values, static_cast<float>(result.mean), false);
  const bool underflowed = square < 1e-25;
  return cancelled || underflowed ? scalar_moments(values) : result;
}

}  // namespace

[[gnu::noinline]] void Moments::merge(const Moments& other) {
  nans += other.nans;
  infinities += other.infinities;
  if (other.count == 0) return;
  const double share = other.count / (count + other.count);
  const int exponent = safe_exponent(std::max(std::abs(mean), std::abs(other.mean)));
  const double scale = std::ldexp(1.0, -exponent);
  const double gap = other.mean * scale - mean * scale;
  squared_deviations += other.squared_deviations;
  squared_deviations += {gap * (gap * count * share), 2 * exponent};
  mean = (mean * scale + gap * share) / scale;
  count += other.count;
  zeros += other.zeros;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

void Moments::take(std::span<const float> values) {
  while (values.size() >= kGroup) {
    const auto block = values.first(std::min(kBlock, values.size() / kGroup * kGroup));
    // Differences from zero are exact, so the mean so far is the pivot only where it outweighs the spread.
    const bool off_centre = mean * mean * count > squared_deviations.scaled;
    merge(off_centre ? vector_moments<false>(block, static_cast<float>(mean))
                     : vector_moments<true>(block, 0));
    values = values.subspan(block.size());
  }
  merge(scalar_moments(values));
}

void Moments::take(std::span<const double> values) { merge(scalar_moments(values)); }

}  // namespace tensorferry
