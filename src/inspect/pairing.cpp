#include "inspect/pairing.h"

#include <algorithm>

namespace tensorferry {

Pairing::Values Pairing::Values::part(size_t first, size_t count) const {
  return doubles.empty() ? Values{.floats = floats.subspan(first, count)}
                         : Values{.doubles = doubles.subspan(first, count)};
}

void Pairing::Inlet::take(uint64_t position, std::span<const float> values) {
  if (side == Side::A) pairing.moments_of_a_.take(values);
  pairing.take(*this, position, {.floats = values});
}

void Pairing::Inlet::take(uint64_t position, std::span<const double> values) {
  if (side == Side::A) pairing.moments_of_a_.take(values);
  pairing.take(*this, position, {.doubles = values});
}

void Pairing::compare(uint64_t position, Values a, Values b) {
  if (a.doubles.empty() && b.doubles.empty()) return comparison_.take(position, a.floats, b.floats);
  // At most one side is floats.
  const auto floats = a.doubles.empty() ? a.floats : b.floats;
  const std::vector<double> widened(floats.begin(), floats.end());
  comparison_.take(position, a.doubles.empty() ? widened : a.doubles,
                   b.doubles.empty() ? widened : b.doubles);
}

void Pairing::take(Inlet& inlet, uint64_t position, Values values) {
  lead_ += (inlet.side == Side::A ? 1 : -1) * static_cast<int64_t>(values.size());
  auto& partners = (inlet.side == Side::A ? b_ : a_).held;
  const uint64_t end = position + values.size();
  for (uint64_t at = position; at < end;) {
    // The first of the other side's runs that ends after `at`.
    const auto next = partners.upper_bound(at);
    const Values waiting =
        next == partners.end() ? Values{} : Values{next->second.floats, next->second.doubles};
    const uint64_t waiting_from = next == partners.end() ? end : next->first - waiting.size();
    const bool has_partner = waiting_from <= at;
    const uint64_t stop = std::min(end, has_partner ? next->first : waiting_from);
    const Values own = values.part(at - position, stop - at);
    if (has_partner) {
      const Values other = waiting.part(at - waiting_from, own.size());
      inlet.side == Side::A ? compare(at, own, other) : compare(at, other, own);
      next->second.unpaired -= own.size();
      if (next->second.unpaired == 0) partners.erase(next);
    } else {
      inlet.held.emplace(stop, HeldRun{.floats = {own.floats.begin(), own.floats.end()},
                                       .doubles = {own.doubles.begin(), own.doubles.end()},
                                       .unpaired = own.size()});
    }
    at = stop;
  }
}

}  // namespace tensorferry
