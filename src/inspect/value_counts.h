// How often each value occurs, to its leading bits: all that percentiles need, in fixed memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tensorferry {

/// Counts finite values in buckets: one for each sign, exponent and leading ten bits of the mantissa, and
/// one for each whole number from 2048 to 65535.
///
/// So every value of a type of 16 bits or fewer has a bucket to itself. Any other value is within 2^-11, or
/// 0.049%, of the middle of its bucket.
class ValueCounts {
 public:
  using Visitor = std::function<void(double value, double count)>;

  void take(std::span<const float> values);
  void take(std::span<const double> values);

  /// Visits the buckets that are not empty, in ascending order.
  void for_each(const Visitor& visit);

 private:
  /// The buckets of one sign and exponent.
  struct Octave {
    std::vector<uint64_t> counts;
    /// Whether every value so far is the first of its bucket, which then stands for it in place of the
    /// middle.
    bool exact = true;
  };

  /// A double's exponents, with those that its subnormals would have if they were normalised.
  static constexpr int kLeastExponent = -1074;
  static constexpr int kOctaves = 1024 - kLeastExponent;

  void add(double value, uint64_t count, bool exact);
  bool tally(std::span<const float> block);
  void flush_tallies();
  void visit_octave(bool negative, int exponent, const Visitor& visit) const;

  std::vector<Octave> octaves_ = std::vector<Octave>(2 * size_t{kOctaves});  ///< Positive, then negative.
  uint64_t zeros_ = 0;

  /// The fast way in for floats of ordinary size: one flat table, indexed by their leading 19 bits.
  std::vector<uint32_t> tallies_;
  uint32_t tallied_ = 0;
  bool tallies_exact_ = true;
};

}  // namespace tensorferry
