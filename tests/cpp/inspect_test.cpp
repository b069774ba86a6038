// The accumulators against the textbook definitions in long double, on values chosen to break the fast paths.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "inspect/comparison.h"
#include "inspect/histogram.h"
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

template <class T>
Summary summarize(const std::vector<T>& values, double lower = 1, double upper = 99, size_t run = 5003) {
  Statistics statistics(values.size());
  feed(statistics, values, run);
  return statistics.summarize(lower, upper);
}

void check_moments(const std::vector<float>& values) {
  std::vector<float> finite;
  std::ranges::copy_if(values, std::back_inserter(finite), [](float value) { return std::isfinite(value); });
  const long double mean = std::accumulate(finite.begin(), finite.end(), 0.0L) / finite.size();
  long double squares = 0;
  for (const float value : finite) squares += (value - mean) * (value - mean);
  const long double deviation = std::sqrt(squares / finite.size());

  const Summary summary = summarize(values);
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
    const Summary summary = summarize(std::vector<float>(count, INFINITY));
    CHECK(summary.infinities == count);
    for (const double measure : {summary.min, summary.max, summary.mean, summary.deviation,
                                 summary.lower_percentile, summary.upper_percentile}) {
      CHECK(std::isnan(measure));
    }
  }
}

TEST_CASE("percentiles are exact up to the sample size, for doubles too") {
  std::vector<double> values(Statistics::kSampleSize);
  std::iota(values.begin(), values.end(), 0x1p40);
  std::ranges::shuffle(values, std::mt19937(values.size()));
  const Summary summary = summarize(values, 25, 50);
  CHECK(summary.lower_percentile == 0x1p40 + 16383.75);
  CHECK(summary.upper_percentile == 0x1p40 + 32767.5);
}

TEST_CASE("the sample of a long stream is fair, and the same however the stream is cut") {
  std::vector<float> ramp(100000);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const Summary summary = summarize(ramp, 10, 90);
  CHECK(std::abs(summary.lower_percentile - 10000) < 3);
  CHECK(std::abs(summary.upper_percentile - 90000) < 3);

  const auto values = normal(200000, 0, 1);
  CHECK(summarize(values, 30, 99, 61).lower_percentile == summarize(values, 30, 99, 200000).lower_percentile);
  CHECK(summarize(values, 0, 100).upper_percentile == std::ranges::max(values));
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
  comparison.take(std::vector<float>{1, 2, 2}, std::vector<float>{2, 0, 2});
  comparison.take(std::vector<float>{INFINITY, 4}, std::vector<float>{INFINITY, 1});
  comparison.take(std::vector<double>{7, 0}, std::vector<double>{NAN, 4});
  const auto distance = comparison.distance();
  CHECK(distance.valid == 5);
  CHECK(distance.non_finite == 2);
  CHECK(distance.max_error == 4);
  CHECK(distance.rmse == std::sqrt(30.0 / 5));
  CHECK(distance.cosine == 10.0 / 25);
}
