#pragma once

#include <cstdint>
#include <span>

namespace tensorferry {

/// Receives decoded values in cache-sized runs, each value once, in no fixed order.
class ValueSink {
 public:
  virtual ~ValueSink() = default;

  /// `position` is the index of the run's first value among all the values that were asked for.
  virtual void take(uint64_t position, std::span<const float> values) = 0;
  /// The same for the integer types and F64 that f32 cannot hold.
  virtual void take(uint64_t position, std::span<const double> values) = 0;
};

}  // namespace tensorferry
