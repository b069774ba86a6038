// The accumulators of tensorferry/inspect. Each `report` fills slot 0 with doubles, in the order of the
// fields of its result, because JSON has no NaN or infinity.
#include <emscripten/bind.h>

#include <algorithm>
#include <array>

#include "inspect/comparison.h"
#include "inspect/histogram.h"
#include "inspect/statistics.h"
#include "marshal.h"

namespace tensorferry {
namespace {

void report(const auto& doubles) { tf_copy_out(0, 0, &doubles, sizeof doubles); }

/// A cache-sized window on the values in a slot.
template <class T>
class SlotWindow {
 public:
  static constexpr size_t kLength = 16384 / sizeof(T);

  std::span<const T> read(uint32_t slot, size_t first, size_t end) {
    const size_t count = std::min(kLength, end - first);
    tf_copy_in(slot, static_cast<double>(first) * sizeof(T), values_.data(), count * sizeof(T));
    return {values_.data(), count};
  }

 private:
  std::array<T, kLength> values_;
};

template <class T>
void take_slot(ValueSink& sink, size_t count) {
  SlotWindow<T> window;
  for (size_t at = 0; at < count; at += window.kLength) sink.take(at, window.read(0, at, count));
}

template <class T>
void take_slots(Comparison& comparison, size_t count) {
  SlotWindow<T> a, b;
  for (size_t at = 0; at < count; at += a.kLength)
    comparison.take(a.read(0, at, count), b.read(1, at, count));
}

EMSCRIPTEN_BINDINGS(inspect) {
  using namespace emscripten;

  class_<Statistics, base<ValueSink>>("Statistics")
      .constructor(+[](double count) { return new Statistics(static_cast<uint64_t>(count)); })
      .function(
          "take", +[](Statistics& self, size_t count,
                      bool wide) { wide ? take_slot<double>(self, count) : take_slot<float>(self, count); })
      .function(
          "report",
          +[](Statistics& self, double lower, double upper) { report(self.summarize(lower, upper)); });

  class_<Histogram, base<ValueSink>>("Histogram")
      .constructor<uint32_t, double, double>()
      .function(
          "report", +[](Histogram& self) {
            const auto counts = self.counts();
            report(self.totals());
            tf_copy_out(0, sizeof(Histogram::Totals), counts.data(), counts.size_bytes());
          });

  class_<Comparison>("Comparison")
      .constructor<>()
      .function(
          "take", +[](Comparison& self, size_t count,
                      bool wide) { wide ? take_slots<double>(self, count) : take_slots<float>(self, count); })
      .function("report", +[](Comparison& self) { report(self.distance()); });
}

}  // namespace
}  // namespace tensorferry
