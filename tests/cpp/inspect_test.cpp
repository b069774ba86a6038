// The accumulators against the textbook definitions in long double, on values chosen to break the fast paths.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "inspect/comparison.h"
#include "inspect/histogram.h"
#include "inspect/pairing.h"
#include "inspect/statistics.h"

using namespace tensorferry;

namespace {

std::vector<float> normal(size_t count, double mean, double deviation) {
  std::mt19937 random(count);
  std::normal_distribution<double> distribution(mean, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(distribution(random));
  return values;
}

/// Feeds the values in runs, last run first.
template <class T>
void feed(ValueSink& sink, const std::vector<T>& values, size_t run = 5003) {
  for (size_t end = values.size(); end > 0;) {
    const size_t count = std::min(run, end);
    end -= count;
    sink.take(end, std::span(values).subspan(end, count));
  }
}

struct Measures : Summary {
  double lower_percentile, upper_percentile;
};

template <class T>
Measures summarize(const std::vector<T>& values, double lower = 1, double upper = 99, size_t run = 5003) {
  Statistics statistics(values.size());
  feed(statistics, values, run);
  return {statistics.summary(), statistics.percentile(lower), statistics.percentile(upper)};
}

/// Holds percentiles to those of the sorted values, within a share of their size.
template <class T>
void check_percentiles(std::vector<T> values, double tolerance) {
  REQUIRE(values.size() > Statistics::kMostKeptValues);
  Statistics statistics(values.size());
  feed(statistics, values);
  std::erase_if(values, [](T value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  for (const double percent : {0.0, 0.001, 1.0, 17.3, 62.5, 99.0, 99.999, 100.0}) {
    CAPTURE(percent);
    const double place = percent / 100 * static_cast<double>(values.size() - 1);
    const double below = values[static_cast<size_t>(place)];
    const double above = values[static_cast<size_t>(std::ceil(place))];
    const double expected = std::lerp(below, above, place - std::floor(place));
    CHECK(std::abs(statistics.percentile(percent) - expected) <= (tolerance + 1e-15) * std::abs(expected));
  }
}

std::vector<double> times(const std::vector<float>& values, double factor) {
  std::vector<double> products(values.size());
  std::ranges::transform(values, products.begin(), [&](float value) { return value * factor; });
  return products;
}

void check_moments(const std::vector<float>& values) {
  std::vector<float> finite;
  std::ranges::copy_if(values, std::back_inserter(finite), [](float value) { return std::isfinite(value); });
  const long double mean = std::accumulate(finite.begin(), finite.end(), 0.0L) / finite.size();
  long double squares = 0;
  for (const float value : finite) squares += (value - mean) * (value - mean);
  const long double deviation = std::sqrt(squares / finite.size());

  const Measures summary = summarize(values);
  CHECK(summary.valid == finite.size());
  CHECK(summary.min == std::ranges::min(finite));
  CHECK(summary.max == std::ranges::max(finite));
  CHECK(summary.zeros == std::ranges::count(finite, 0.0F));
  CHECK(summary.nans == std::ranges::count_if(values, [](float value) { return std::isnan(value); }));
  CHECK(summary.valid + summary.nans + summary.infinities == values.size());
  CHECK(std::abs(summary.mean - mean) <= 1e-7 * deviation);
  CHECK(std::abs(summary.deviation - deviation) <= 1e-7 * deviation);
}

/// The edges of numpy.linspace.
std::vector<double> edges_of(uint32_t bins, double low, double high) {
  std::vector<double> edges;
  edges.reserve(bins + 1);
  for (uint32_t i = 0; i < bins; ++i) edges.push_back(i * ((high - low) / bins) + low);
  edges.push_back(high);
  return edges;
}

}  // namespace

TEST_CASE("moments stay accurate at any offset and magnitude") {
  const std::pair<double, double> cases[] = {{0, 0.02}, {1, 0.5},   {1, 1e-3},  {-1e6, 0.1},
                                             {0, 1e36}, {0, 1e-22}, {0, 1e-42}, {1e20, 1e14}};
  for (const auto& spread : cases) {
    CAPTURE(spread.first);
    CAPTURE(spread.second);
    check_moments(normal(20000, spread.first, spread.second));
  }
  check_moments(std::vector<float>(10000, 0.1F));
}

TEST_CASE("non-finite values and zeros of either sign are counted wherever they fall") {
  for (size_t at = 0; at < 37; ++at) {
    for (const float odd : {NAN, INFINITY, -INFINITY, -0.0F, 3e38F}) {
      auto values = normal(37, 0, 1);
      values[at] = odd;
      check_moments(values);
    }
  }
}

TEST_CASE("without a finite value every measure is NaN") {
  for (const size_t count : {0, 64}) {
    const Measures summary = summarize(std::vector<float>(count, INFINITY));
    CHECK(summary.infinities == count);
    for (const double measure : {summary.min, summary.max, summary.mean, summary.deviation,
                                 summary.lower_percentile, summary.upper_percentile}) {
      CHECK(std::isnan(measure));
    }
  }
}

TEST_CASE("percentiles are exact for a short stream, for doubles too") {
  std::vector<double> values(Statistics::kMostKeptValues);
  std::iota(values.begin(), values.end(), 0x1p40);
  std::ranges::shuffle(values, std::mt19937(values.size()));
  const Measures summary = summarize(values, 25, 50);
  CHECK(summary.lower_percentile == 0x1p40 + 16383.75);
  CHECK(summary.upper_percentile == 0x1p40 + 32767.5);
}

TEST_CASE("the percentiles of a long stream are within 0.05%, however it is cut") {
  for (const double deviation : {0.02, 3000.0, 1e30, 1e-41}) {
    CAPTURE(deviation);
    auto values = normal(70001, 0, deviation);
    values[7] = NAN;
    values[9000] = -INFINITY;
    std::fill_n(&values[20000], 900, -0.0F);
    check_percentiles(values, 5e-4);
  }
  const auto values = normal(70001, 0, 1);
  for (const double factor : {1e300, 1e-310}) check_percentiles(times(values, factor), 5e-4);
  CHECK(summarize(values, 30, 99, 61).lower_percentile == summarize(values, 30, 99, 200000).lower_percentile);
  check_percentiles(std::vector<float>(70001, 0.1F), 0);
}

TEST_CASE("the percentiles of a long stream of a 16-bit type are exact") {
  const auto rounded = [](double deviation, auto round) {
    auto values = normal(70001, 0, deviation);
    for (float& value : values) value = round(value);
    return values;
  };
  const auto keeping = [](uint32_t mask) {
    return [mask](float value) { return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & mask); };
  };
  for (const double deviation : {0.02, 5000.0}) check_percentiles(rounded(deviation, keeping(0xffffe000)), 0);
  for (const double deviation : {0.02, 1e30, 1e-39})
    check_percentiles(rounded(deviation, keeping(0xffff0000)), 0);
  check_percentiles(
      rounded(25000, [](float value) { return std::clamp(std::round(value), -32768.0F, 65535.0F); }), 0);
}

TEST_CASE("doubles whose squares overflow or vanish have the measures of ordinary ones, scaled") {
  const auto a = normal(12000, 2, 1), b = normal(12001, 2, 1);
  const auto measure = [&](double factor) {
    const auto x = times(a, factor), y = times(b, factor);
    Comparison comparison;
    comparison.take(0, std::span(x).first(5000), std::span(y).first(5000));
    comparison.take(5000, std::span(x).subspan(5000), std::span(y).subspan(5000, 7000));
    return std::pair{summarize(x), comparison.distance()};
  };
  const auto [plain_summary, plain_distance] = measure(1);
  for (const double factor : {0x1p1020, 0x1p500, 0x1p-600, 0x1p-990}) {
    CAPTURE(factor);
    const auto [summary, distance] = measure(factor);
    CHECK(summary.mean / factor == plain_summary.mean);
    CHECK(summary.deviation / factor == plain_summary.deviation);
    CHECK(distance.rmse / factor == plain_distance.rmse);
    CHECK(distance.relative_error == plain_distance.relative_error);
    CHECK(distance.cosine == plain_distance.cosine);
  }
  Comparison comparison;
  comparison.take(0, std::vector<double>{1e300, 5}, std::vector<double>{1e300, 1});
  CHECK(comparison.distance().rmse == std::sqrt(8.0));
}

TEST_CASE("histogram counts are exact on and beside every edge") {
  const std::pair<double, double> ranges[] = {{-1, 1},         {-0.0677, 0.0684}, {0.9, 1.1},    {0, 1e-40},
                                              {1e6, 1e6 + 64}, {-3e38, 3e38},     {-1e-20, 0.0}, {-5, -1e-9}};
  for (const uint32_t bins : {1, 10, 64, 256, 257, 510, 511, 5000}) {
    for (const auto& range : ranges) {
      const auto [low, high] = range;
      CAPTURE(bins);
      CAPTURE(range.first);
      const auto edges = edges_of(bins, low, high);
      auto values = normal(2000, low / 2 + high / 2, (high - low) / 8);
      for (const double edge : edges) {
        const auto near = static_cast<float>(edge);
        values.insert(values.end(), {near, std::nextafter(near, INFINITY), std::nextafter(near, -INFINITY)});
      }
      for (int i = 0; i < 5; ++i)
        values.insert(values.end(), {0, -0.0F, NAN, INFINITY, -INFINITY, 3.4e38F, -3.4e38F});
      std::ranges::shuffle(values, std::mt19937(bins));

      std::vector<double> expected(bins + 2);
      for (const float value : values) {
        if (std::isfinite(value))
          ++expected[value == high ? bins : std::ranges::upper_bound(edges, value) - edges.begin()];
      }
      Histogram floats(bins, low, high), doubles(bins, low, high);
      feed(floats, values);
      feed(doubles, std::vector<double>(values.begin(), values.end()));
      for (Histogram* histogram : {&floats, &doubles}) {
        CHECK(std::ranges::equal(histogram->counts(), expected));
        CHECK(histogram->totals().zeros == std::ranges::count(values, 0.0F));
      }
    }
  }
}

TEST_CASE("a histogram's equal ends are moved apart") {
  for (const float value : {2.0F, 1e30F}) {
    Histogram histogram(3, value, value);
    feed(histogram, std::vector<float>(100, value));
    CHECK(histogram.counts()[2] == 100);
  }
  CHECK(Histogram(3, 2, 2).totals().low == 1.5);
}

TEST_CASE("a comparison leaves out the pairs that are not finite") {
  Comparison comparison;
  CHECK(std::isnan(comparison.distance().max_error));
  comparison.take(0, std::vector<float>{1, 2, 2}, std::vector<float>{2, 0, 2});
  comparison.take(3, std::vector<float>{INFINITY, 4}, std::vector<float>{INFINITY, 1});
  comparison.take(5, std::vector<double>{7, 0}, std::vector<double>{NAN, 4});
  const auto distance = comparison.distance();
  CHECK(distance.valid == 5);
  CHECK(distance.non_finite == 2);
  CHECK(distance.non_finite_changes == 1);
  CHECK(distance.max_error == 4);
  CHECK(distance.max_error_position == 6);
  CHECK(distance.relative_error == std::sqrt(30.0) / 5);
  CHECK(distance.rmse == std::sqrt(30.0 / 5));
  CHECK(distance.cosine == 10.0 / 25);
}

TEST_CASE("a pairing matches values by position, in whatever runs and order they come") {
  constexpr size_t kCount = 9000;
  const auto a = normal(kCount, 0, 1);
  auto b = normal(kCount + 1, 0, 1);
  b[7777] = 50;
  const auto wide_b = times(b, 1);
  long double squared_error = 0;
  for (size_t at = 0; at < kCount; ++at) squared_error += std::pow(a[at] - wide_b[at], 2);

  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    struct Run {
      Pairing::Side side;
      size_t first, count;
    };
    std::vector<Run> runs;
    for (const auto side : {Pairing::Side::A, Pairing::Side::B}) {
      for (size_t first = 0; first < kCount; first += runs.back().count)
        runs.push_back({side, first, std::min<size_t>(1 + random() % 3000, kCount - first)});
    }
    std::ranges::shuffle(runs, random);

    Pairings pairings;
    for (const auto [side, first, count] : runs) {
      ValueSink& sink = pairings[3].sink(side);
      if (side == Pairing::Side::B && seed % 2 == 1) {
        sink.take(first, std::span(wide_b).subspan(first, count));
      } else {
        sink.take(first, std::span<const float>(side == Pairing::Side::A ? a : b).subspan(first, count));
      }
    }
    const Distance distance = pairings[3].distance();
    CHECK(pairings.lead() == 0);
    CHECK(distance.valid == kCount);
    CHECK(distance.max_error_position == 7777);
    CHECK(distance.rmse == doctest::Approx(std::sqrt(squared_error / kCount)).epsilon(1e-13));
    CHECK(pairings[3].summary_of_a().max == std::ranges::max(a));
  }
}
