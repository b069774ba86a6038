#include <cmath>

#include "inspect/comparison.h"
#include "inspect/lanes.h"

namespace tensorferry {
namespace {

using namespace simd;

constexpr size_t kBlock = 2048;  // Pairs that are searched again if they hold the largest error so far.

/// Sums of products, of one number or of each lane of a vector.
template <class T>
struct Products {
  T squared_error{}, ab{}, aa{}, bb{};

  TF_INLINE void add(T a, T b, T error) {
    squared_error += error * error;
    ab += a * b;
    aa += a * a;
    bb += b * b;
  }
};

bool both_finite(double a, double b) { return std::isfinite(a) && std::isfinite(b); }

}  // namespace

void Comparison::note_error(uint64_t position, double error) {
  if (error <= max_error_) return;
  max_error_ = error;
  max_error_position_ = position;
}

/// The first pass finds the units in which the second can sum.
template <class T>
[[gnu::noinline]] void Comparison::take_one_by_one(uint64_t position, std::span<const T> a,
                                                   std::span<const T> b) {
  double largest_a = 0, largest_b = 0, largest_error = 0;
  TF_ROLLED for (size_t at = 0; at < a.size(); ++at) {
    const double x = a[at], y = b[at];
    if (both_finite(x, y)) {
      ++valid_;
      largest_a = std::max(largest_a, std::abs(x));
      largest_b = std::max(largest_b, std::abs(y));
      largest_error = std::max(largest_error, std::abs(x - y));
      note_error(position + at, std::abs(x - y));
    } else {
      ++non_finite_;
      if (x != y && !(std::isnan(x) && std::isnan(y))) ++non_finite_changes_;
    }
  }
  const int exponent_a = safe_exponent(largest_a), exponent_b = safe_exponent(largest_b);
  const int exponent_error = safe_exponent(largest_error);
  const double scale_a = std::ldexp(1.0, -exponent_a), scale_b = std::ldexp(1.0, -exponent_b);
  const double scale_error = std::ldexp(1.0, -exponent_error);
  Products<double> sums;
  TF_ROLLED for (size_t at = 0; at < a.size(); ++at) {
    const double x = a[at], y = b[at];
    if (both_finite(x, y)) sums.add(x * scale_a, y * scale_b, (x - y) * scale_error);
  }
  squared_error_ += {sums.squared_error, 2 * exponent_error};
  ab_ += {sums.ab, exponent_a + exponent_b};
  aa_ += {sums.aa, 2 * exponent_a};
  bb_ += {sums.bb, 2 * exponent_b};
}

void Comparison::take(uint64_t position, std::span<const float> a, std::span<const float> b) {
  while (!a.empty()) {
    const size_t count = a.size() < 4 ? a.size() : std::min(kBlock, a.size() / 4 * 4);
    Products<F64> even, odd;
    F64 largest_square{};
    TF_ROLLED for (size_t at = 0; at + 4 <= count; at += 4) {
      const F64 a0 = load_pair(&a[at]), a1 = load_pair(&a[at + 2]);
      const F64 b0 = load_pair(&b[at]), b1 = load_pair(&b[at + 2]);
      const F64 error0 = a0 - b0, error1 = a1 - b1;
      even.add(a0, b0, error0);
      odd.add(a1, b1, error1);
      largest_square = max(largest_square, max(error0 * error0, error1 * error1));
    }
    // Squares of floats cannot overflow a double, so this is finite exactly when every value is.
    const double squared_error = lane_sum(even.squared_error + odd.squared_error);
    if (count < 4 || !std::isfinite(squared_error)) {
      take_one_by_one(position, a.first(count), b.first(count));
    } else {
      squared_error_ += {squared_error};
      ab_ += {lane_sum(even.ab + odd.ab)};
      aa_ += {lane_sum(even.aa + odd.aa)};
      bb_ += {lane_sum(even.bb + odd.bb)};
      valid_ += static_cast<double>(count);
      if (max_error_ < 0 || any(largest_square > max_error_ * max_error_)) {
        TF_ROLLED for (size_t at = 0; at < count; ++at)
            note_error(position + at, std::abs(double{a[at]} - b[at]));
      }
    }
    position += count;
    a = a.subspan(count);
    b = b.subspan(count);
  }
}

void Comparison::take(uint64_t position, std::span<const double> a, std::span<const double> b) {
  take_one_by_one(position, a, b);
}

Distance Comparison::distance() const {
  const auto measure = [&](double value) { return valid_ > 0 ? value : NAN; };
  const double norm_a = std::sqrt(aa_.scaled), norm_b = std::sqrt(bb_.scaled);
  const double cosine =
      std::ldexp(ab_.scaled / (norm_a * norm_b), ab_.exponent - (aa_.exponent + bb_.exponent) / 2);
  const double relative_error =
      std::ldexp(std::sqrt(squared_error_.scaled) / norm_a, (squared_error_.exponent - aa_.exponent) / 2);
  // Rounding must not make a tensor look unlike itself.
  const bool equal = max_error_ == 0;
  return {.rmse = squared_error_.root_of_mean(valid_),
          .max_error = measure(max_error_),
          .max_error_position = measure(static_cast<double>(max_error_position_)),
          .relative_error = equal ? 0 : relative_error,
          .cosine = equal && norm_a > 0 ? 1 : min(max(cosine, -1.0), 1.0),
          .valid = valid_,
          .non_finite = non_finite_,
          .non_finite_changes = non_finite_changes_};
}

}  // namespace tensorferry
