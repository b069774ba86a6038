#include <algorithm>
#include <cmath>
#include <utility>

#include "inspect/lanes.h"
#include "inspect/value_counts.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr int kLeadingBits = 10;
constexpr int kDroppedBits = 23 - kLeadingBits;  // Of a float.
constexpr uint32_t kSignBit = 1U << 31;
constexpr size_t kBlock = 512;              // Values that are tallied together, or else added one by one.
constexpr uint32_t kFlushAfter = 1U << 31;  // Before a 32-bit tally can wrap.

/// The flat table takes zeros, and magnitudes from the first of these up to the second. Beyond them ten bits
/// of a float's mantissa are too few: subnormals start with zeros, and 16-bit integers have more.
constexpr auto kLeastTallied = std::bit_cast<uint32_t>(0x1p-126F);
constexpr auto kTallyLimit = std::bit_cast<uint32_t>(2048.0F);

/// How many bits of the mantissa choose a bucket.
constexpr int bucket_bits(int exponent) {
  return exponent > kLeadingBits && exponent < 16 ? exponent : kLeadingBits;
}

}  // namespace

[[gnu::noinline]] void ValueCounts::add(double value, uint64_t count, bool exact) {
  if (value == 0) zeros_ += count;
  if (value == 0 || !std::isfinite(value)) return;
  // A double is a sign, 11 bits of exponent plus 1023, and 52 of mantissa. A subnormal is normalised first.
  const bool subnormal = std::abs(value) < 0x1p-1022;
  const auto bits = std::bit_cast<uint64_t>(std::abs(subnormal ? value * 0x1p64 : value));
  const int exponent = static_cast<int>(bits >> 52) - (subnormal ? 1023 + 64 : 1023);
  const uint64_t mantissa = bits << 12;
  const int kept = bucket_bits(exponent);

  Octave& octave = octaves_[(value < 0 ? kOctaves : 0) + exponent - kLeastExponent];
  if (octave.counts.empty()) octave.counts = std::vector<uint64_t>(size_t{1} << kept);
  octave.counts[mantissa >> (64 - kept)] += count;
  octave.exact &= exact && mantissa << kept == 0;
}

/// Takes a multiple of eight values. Returns false, with nothing counted, if one does not suit the table.
bool ValueCounts::tally(std::span<const float> block) {
  const U32 magnitude_mask = pinned(U32{} + ~kSignBit);
  const U32 all_ones = pinned(~U32{});
  std::array<uint32_t, kBlock> cells;
  U32 any_bits{}, greatest{}, least_less_one = all_ones;
  TF_ROLLED for (size_t at = 0; at < block.size(); at += 4) {
    const auto bits = load<U32>(&block[at]);
    const U32 magnitude = bits & magnitude_mask;
    any_bits |= bits;
    greatest = max(greatest, magnitude);
    least_less_one = min(least_less_one, magnitude + all_ones);  // A zero wraps, and so is never the least.
    store(&cells[at], bits >> kDroppedBits);
  }
  if (any((greatest >= kTallyLimit) | (least_less_one < kLeastTallied - 1))) return false;
  increment(tallies_.data(), std::span(cells).first(block.size()));
  tallies_exact_ &= !any(any_bits << (32 - kDroppedBits));
  tallied_ += block.size();
  return true;
}

void ValueCounts::flush_tallies() {
  if (tallied_ == 0) return;
  constexpr uint32_t kCellsOfASign = kTallyLimit >> kDroppedBits;
  for (const uint32_t first : {0U, kSignBit >> kDroppedBits}) {
    TF_ROLLED for (uint32_t cell = first; cell < first + kCellsOfASign; ++cell) {
      if (tallies_[cell] == 0) continue;
      add(std::bit_cast<float>(cell << kDroppedBits), std::exchange(tallies_[cell], 0), tallies_exact_);
    }
  }
  tallied_ = 0;
}

void ValueCounts::take(std::span<const float> values) {
  if (tallies_.empty()) tallies_ = std::vector<uint32_t>((kSignBit | kTallyLimit) >> kDroppedBits);
  while (!values.empty()) {
    const auto block =
        values.first(values.size() < 8 ? values.size() : std::min(kBlock, values.size() / 8 * 8));
    if (block.size() < 8 || !tally(block)) {
      TF_ROLLED for (const float value : block) add(value, 1, true);
    }
    values = values.subspan(block.size());
    if (tallied_ > kFlushAfter) flush_tallies();
  }
}

void ValueCounts::take(std::span<const double> values) {
  TF_ROLLED for (const double value : values) add(value, 1, true);
}

[[gnu::noinline]] void ValueCounts::visit_octave(bool negative, int exponent, const Visitor& visit) const {
  const auto& [counts, exact] = octaves_[(negative ? kOctaves : 0) + exponent - kLeastExponent];
  const size_t size = counts.size();
  TF_ROLLED for (size_t step = 0; step < size; ++step) {
    const size_t bucket = negative ? size - 1 - step : step;
    if (counts[bucket] == 0) continue;
    const double magnitude =
        std::ldexp(static_cast<double>(size + bucket) + (exact ? 0 : 0.5), exponent - bucket_bits(exponent));
    visit(negative ? -magnitude : magnitude, static_cast<double>(counts[bucket]));
  }
}

void ValueCounts::for_each(const Visitor& visit) {
  flush_tallies();
  for (int octave = kOctaves - 1; octave >= 0; --octave) visit_octave(true, kLeastExponent + octave, visit);
  if (zeros_ > 0) visit(0, static_cast<double>(zeros_));
  for (int octave = 0; octave < kOctaves; ++octave) visit_octave(false, kLeastExponent + octave, visit);
}

}  // namespace tensorferry
