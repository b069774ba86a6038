// Compares a tensor as two loads deliver it, each at its own pace and in its own runs.
#pragma once

#include <map>
#include <vector>

#include "codec/value_sink.h"
#include "inspect/comparison.h"
#include "inspect/statistics.h"

namespace tensorferry {

/// A value that arrives before its partner is held until that comes. The caller bounds the memory, by keeping
/// the two loads level.
class Pairing {
 public:
  enum class Side : uint8_t { A, B };

  /// Adds to `lead` the values that come from A, and takes from it those that come from B.
  explicit Pairing(int64_t& lead) : lead_(lead) {}
  Pairing(const Pairing&) = delete;
  Pairing& operator=(const Pairing&) = delete;

  ValueSink& sink(Side side) { return side == Side::A ? a_ : b_; }

  [[nodiscard]] Distance distance() const { return comparison_.distance(); }
  [[nodiscard]] Summary summary_of_a() const { return Summary::of(moments_of_a_); }

 private:
  /// A run of floats or of doubles; the other span is empty.
  struct Values {
    std::span<const float> floats;
    std::span<const double> doubles;

    [[nodiscard]] size_t size() const { return floats.size() + doubles.size(); }
    [[nodiscard]] Values part(size_t first, size_t count) const;
  };

  struct HeldRun {
    std::vector<float> floats;
    std::vector<double> doubles;
    size_t unpaired;
  };

  struct Inlet final : ValueSink {
    Inlet(Pairing& pairing, Side side) : pairing(pairing), side(side) {}
    void take(uint64_t position, std::span<const float> values) override;
    void take(uint64_t position, std::span<const double> values) override;

    Pairing& pairing;
    Side side;
    std::map<uint64_t, HeldRun> held;  ///< By the position just after each run.
  };

  void take(Inlet& inlet, uint64_t position, Values values);
  void compare(uint64_t position, Values a, Values b);

  int64_t& lead_;
  Inlet a_{*this, Side::A};
  Inlet b_{*this, Side::B};
  Comparison comparison_;
  Moments moments_of_a_;
};

/// The pairings of the tensors that two loads have under way, by number.
class Pairings {
 public:
  Pairing& operator[](uint32_t tensor) { return open_.try_emplace(tensor, lead_).first->second; }
  void close(uint32_t tensor) { open_.erase(tensor); }

  /// How many more values have come from A than from B.
  [[nodiscard]] int64_t lead() const { return lead_; }

 private:
  std::map<uint32_t, Pairing> open_;
  int64_t lead_ = 0;
};

}  // namespace tensorferry
