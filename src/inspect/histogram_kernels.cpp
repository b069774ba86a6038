#include <algorithm>
#include <cmath>

#include "inspect/histogram.h"
#include "inspect/lanes.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr size_t kBlock = 64;               // Values that are searched again if one of them needs correcting.
constexpr uint32_t kMostPairedSlots = 258;  // Their square table still fits a second-level cache.
constexpr uint32_t kLeastBase = std::bit_ceil(kMostPairedSlots);
constexpr uint32_t kFlushAfter = 1U << 30;  // Long before a 32-bit tally can wrap.
/// The five roundings of an estimate add up to less than this, in units of its last place.
constexpr uint32_t kMargin = 3;

constexpr int fraction_bits_above(uint32_t base) { return 23 - std::countr_zero(base); }

}  // namespace

/// Maps a value to the float `base + slot + fraction`, where `base` is a power of two above every slot. Its
/// mantissa is then the slot in fixed point. kMargin is added, so a fraction near an edge is just above zero.
struct Histogram::Estimator {
  [[gnu::noinline]] explicit Estimator(const Histogram& histogram) {
    const uint32_t base = std::max(kLeastBase, std::bit_ceil(histogram.bins_ + 2));
    const auto rounded_low = static_cast<float>(histogram.low_);
    const double first_bin = base + 1 + (rounded_low - histogram.low_) / histogram.step_;
    origin = splat(rounded_low);
    scale = splat(static_cast<float>(1 / histogram.step_));
    offset = splat(static_cast<float>(first_bin + base * 0x1p-23 * kMargin));
    least = splat(static_cast<float>(base) + 0.5F);
    most = least + static_cast<float>(histogram.bins_ + 1);
    fraction_bits = fraction_bits_above(base);
    fraction_mask = U32{} + ((1U << fraction_bits) - 1);
    exponent = as<U32>(least) >> fraction_bits;
  }

  /// A NaN lands in slot 0.
  [[nodiscard]] TF_INLINE U32 place(F32 values) const {
    return as<U32>(min(most, max(least, (values - origin) * scale + offset)));
  }
  [[nodiscard]] TF_INLINE U32 slot(U32 place) const { return (place >> fraction_bits) - exponent; }
  /// At most twice kMargin near an edge. Zeros are common and often on an edge, so they always count as
  /// clear, and flush() corrects them all at once.
  [[nodiscard]] TF_INLINE U32 clearance(U32 place, I32 is_zero) const {
    return (place & fraction_mask) ^ as<U32>(is_zero);
  }

  F32 origin, scale, offset, least, most;
  U32 fraction_mask, exponent;
  int fraction_bits;
};

Histogram::Histogram(uint32_t bins, double low, double high)
    : bins_(bins), low_(low), high_(high), counts_(bins + 2), paired_(bins + 2 <= kMostPairedSlots) {
  if (low == high) {
    // NumPy's half, or more where a half would be lost in rounding.
    const double room = std::max(0.5, std::abs(low) * 0x1p-32);
    low_ -= room;
    high_ += room;
  }
  step_ = (high_ - low_) / bins;
  // The estimate must neither overflow nor meet bins as narrow as the gaps between floats.
  const double reach = std::max(-low_, high_);
  can_estimate_ = step_ > 1e-30 && reach < 1e30 && reach < step_ * 0x1p22;
  tallies_ = std::vector<uint32_t>(counts_.size() * (paired_ ? counts_.size() : 4));
}

[[gnu::noinline]] uint32_t Histogram::exact_slot(double value) const {
  if (value < low_) return 0;
  if (value > high_) return bins_ + 1;
  // The edges are those of numpy.linspace, which round differently from this quotient.
  auto bin = std::min(static_cast<uint32_t>((value - low_) / (high_ - low_) * bins_), bins_ - 1);
  if (value < bin * step_ + low_) return bin;
  if (bin + 1 < bins_ && value >= (bin + 1) * step_ + low_) ++bin;
  return bin + 1;
}

[[gnu::noinline]] void Histogram::add(double value, double count) {
  if (!std::isfinite(value)) return;
  if (value == 0) zeros_ += count;
  counts_[exact_slot(value)] += count;
}

template <bool Paired>
void Histogram::tally(std::span<const float> values) {
  // V8 shifts by a constant in one instruction, and by a variable in four.
  constexpr int kPairedShift = fraction_bits_above(kLeastBase);
  const Estimator estimator(*this);
  const F32 zero = pinned(F32{});
  const U32 clear = pinned(U32{} + (2 * kMargin + 1));
  const U32 slots = U32{} + static_cast<uint32_t>(counts_.size());
  const U32 bias = Paired ? -estimator.exponent * (slots + 1) : slots * U32{0, 1, 2, 3} - estimator.exponent;
  uint32_t* const tallies = tallies_.data();
  std::array<uint32_t, Paired ? kBlock / 2 : kBlock> cells;
  I32 zeros{};
  for (const float *block = values.data(), *end = block + values.size(); block != end; block += kBlock) {
    U32 clearance = clear;
    F32 sum = zero;  // Not finite if any value is not.
    uint32_t* cell = cells.data();
    TF_ROLLED for (const float* at = block; at != block + kBlock; at += 8, cell += Paired ? 4 : 8) {
      const auto a = load<F32>(at), b = load<F32>(at + 4);
      const U32 place_a = estimator.place(a), place_b = estimator.place(b);
      const I32 zero_a = a == zero, zero_b = b == zero;
      clearance =
          min(clearance, min(estimator.clearance(place_a, zero_a), estimator.clearance(place_b, zero_b)));
      zeros -= zero_a + zero_b;
      sum += a + b;
      if constexpr (Paired) {
        store(cell, (place_a >> kPairedShift) * slots + (place_b >> kPairedShift) + bias);
      } else {
        store(cell, (place_a >> estimator.fraction_bits) + bias);
        store(cell + 4, (place_b >> estimator.fraction_bits) + bias);
      }
    }
    increment(tallies, cells);
    if (any((clearance < clear) | (sum * zero != zero))) correct(estimator, {block, kBlock});
  }
  zeros_ += lane_sum(zeros);
  tallied_zeros_ += lane_sum(zeros);
  tallied_ += values.size();
}

[[gnu::noinline]] void Histogram::correct(const Estimator& estimator, std::span<const float> values) {
  TF_ROLLED for (size_t at = 0; at < values.size(); at += 4) {
    const auto four = load<F32>(&values[at]);
    const U32 place = estimator.place(four);
    const I32 doubtful = (estimator.clearance(place, four == 0) <= 2 * kMargin) | (four * 0 != 0);
    if (!any(doubtful)) continue;
    TF_ROLLED for (int lane = 0; lane < 4; ++lane) {
      if (doubtful[lane] == 0) continue;
      --counts_[estimator.slot(place)[lane]];
      add(four[lane], 1);
    }
  }
}

[[gnu::noinline]] void Histogram::flush() {
  if (tallied_ == 0) return;
  const size_t slots = counts_.size();
  uint32_t* tally = tallies_.data();
  TF_ROLLED for (size_t row = 0; row < tallies_.size() / slots; ++row) {
    TF_ROLLED for (size_t slot = 0; slot < slots; ++slot, ++tally) {
      counts_[slot] += *tally;
      if (paired_) counts_[row] += *tally;
      *tally = 0;
    }
  }
  const Estimator estimator(*this);
  counts_[estimator.slot(estimator.place(F32{}))[0]] -= tallied_zeros_;
  counts_[exact_slot(0)] += tallied_zeros_;
  tallied_ = tallied_zeros_ = 0;
}

void Histogram::take(uint64_t /*position*/, std::span<const float> values) {
  const size_t whole = can_estimate_ ? values.size() / kBlock * kBlock : 0;
  if (whole > 0) paired_ ? tally<true>(values.first(whole)) : tally<false>(values.first(whole));
  TF_ROLLED for (const float value : values.subspan(whole)) add(value, 1);
  if (tallied_ > kFlushAfter) flush();
}

void Histogram::take(uint64_t /*position*/, std::span<const double> values) {
  TF_ROLLED for (const double value : values) add(value, 1);
}

std::span<const double> Histogram::counts() {
  flush();
  return counts_;
}

}  // namespace tensorferry
