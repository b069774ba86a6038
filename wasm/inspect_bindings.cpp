// The accumulators of tensorferry/inspect. Each is a ValueSink that a load can feed, or hands out such sinks.
#include <emscripten/bind.h>

#include <algorithm>
#include <array>

#include "inspect/histogram.h"
#include "inspect/pairing.h"
#include "inspect/statistics.h"
#include "marshal.h"

namespace tensorferry {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(CountsView);

/// Passes the values in slot 0 through a window that stays in the cache.
template <class T>
void take_slot(ValueSink& sink, size_t count) {
  std::array<T, 16384 / sizeof(T)> window;
  for (size_t at = 0; at < count; at += window.size()) {
    const size_t length = std::min(window.size(), count - at);
    tf_copy_in(0, static_cast<double>(at) * sizeof(T), window.data(), length * sizeof(T));
    sink.take(at, std::span<const T>(window.data(), length));
  }
}

void take_array(Summarizer& self, size_t count, bool wide) {
  wide ? take_slot<double>(self, count) : take_slot<float>(self, count);
}

/// Bins the values that `statistics` has seen, which is exact where its percentiles are.
void bin_statistics(Histogram& self, Statistics& statistics) {
  statistics.for_each([&](double value, double count) { self.add(value, count); });
}

/// A view of the heap, valid until the next call.
CountsView histogram_counts(Histogram& self) {
  const auto counts = self.counts();
  return CountsView(emscripten::val(emscripten::typed_memory_view(counts.size(), counts.data())));
}

/// The sink belongs to `self`, and lasts until its tensor is closed.
ValueSink* pairing_sink(Pairings& self, uint32_t tensor, bool second) {
  return &self[tensor].sink(second ? Pairing::Side::B : Pairing::Side::A);
}

void bind_results() {
  using emscripten::value_object;

  emscripten::register_type<CountsView>("Float64Array");
  value_object<Summary>("Summary")
      .field("valid", &Summary::valid)
      .field("min", &Summary::min)
      .field("max", &Summary::max)
      .field("mean", &Summary::mean)
      .field("std", &Summary::deviation)
      .field("zeroCount", &Summary::zeros)
      .field("nanCount", &Summary::nans)
      .field("infCount", &Summary::infinities);
  value_object<Distance>("Distance")
      .field("rmse", &Distance::rmse)
      .field("maxError", &Distance::max_error)
      .field("maxErrorIndex", &Distance::max_error_position)
      .field("relativeError", &Distance::relative_error)
      .field("cosine", &Distance::cosine)
      .field("valid", &Distance::valid)
      .field("nonFiniteCount", &Distance::non_finite)
      .field("nonFiniteChanges", &Distance::non_finite_changes);
  value_object<Histogram::Totals>("HistogramTotals")
      .field("rangeMin", &Histogram::Totals::low)
      .field("rangeMax", &Histogram::Totals::high)
      .field("zeroCount", &Histogram::Totals::zeros);
}

EMSCRIPTEN_BINDINGS(inspect) {
  using namespace emscripten;

  bind_results();

  class_<Summarizer, base<ValueSink>>("Summarizer")
      .constructor<>()
      .function("take(count, wide)", &take_array)
      .function("summary", &Summarizer::summary);

  class_<Statistics, base<Summarizer>>("Statistics")
      .constructor(+[](double count) { return new Statistics(static_cast<uint64_t>(count)); })
      .function("percentile(percent)", &Statistics::percentile);

  class_<Histogram, base<ValueSink>>("Histogram")
      .constructor<uint32_t, double, double>()
      .function("bin(statistics)", &bin_statistics)
      .function("counts", &histogram_counts)
      .function("totals", &Histogram::totals);

  class_<Pairings>("Pairings")
      .constructor<>()
      .function("sink(tensor, second)", &pairing_sink, allow_raw_pointers(), nonnull<ret_val>())
      .function(
          "lead", +[](Pairings& self) { return static_cast<double>(self.lead()); })
      .function(
          "summary(tensor)", +[](Pairings& self, uint32_t tensor) { return self[tensor].summary_of_a(); })
      .function(
          "distance(tensor)", +[](Pairings& self, uint32_t tensor) { return self[tensor].distance(); })
      .function("close(tensor)", &Pairings::close);
}

}  // namespace
}  // namespace tensorferry
