#include <cmath>

#include "inspect/comparison.h"
#include "inspect/lanes.h"

namespace tensorferry {

using namespace simd;

template <class T>
TF_INLINE void Comparison::Sums<T>::add(T a, T b) {
  const T error = a - b;
  squared_error += error * error;
  max_error = max(max_error, max(error, -error));
  ab += a * b;
  aa += a * a;
  bb += b * b;
}

[[gnu::noinline]] void Comparison::take_pair(double a, double b) {
  const bool finite = std::isfinite(a) && std::isfinite(b);
  ++(finite ? valid_ : non_finite_);
  if (finite) sums_.add(a, b);
}

void Comparison::take(std::span<const float> a, std::span<const float> b) {
  size_t done = a.size() / 2 * 2;
  Sums<F64> lanes;
  TF_ROLLED for (size_t at = 0; at < done; at += 2) lanes.add(load_pair(&a[at]), load_pair(&b[at]));
  // Squares of floats cannot overflow a double, so this is finite exactly when every value is.
  if (std::isfinite(lane_sum(lanes.squared_error))) {
    sums_.squared_error += lane_sum(lanes.squared_error);
    sums_.max_error = max(sums_.max_error, max(lanes.max_error[0], lanes.max_error[1]));
    sums_.ab += lane_sum(lanes.ab);
    sums_.aa += lane_sum(lanes.aa);
    sums_.bb += lane_sum(lanes.bb);
    valid_ += static_cast<double>(done);
  } else {
    done = 0;
  }
  TF_ROLLED for (size_t at = done; at < a.size(); ++at) take_pair(a[at], b[at]);
}

void Comparison::take(std::span<const double> a, std::span<const double> b) {
  TF_ROLLED for (size_t at = 0; at < a.size(); ++at) take_pair(a[at], b[at]);
}

Comparison::Distance Comparison::distance() const {
  const double cosine = sums_.ab / (std::sqrt(sums_.aa) * std::sqrt(sums_.bb));
  return {.rmse = std::sqrt(sums_.squared_error / valid_),
          .max_error = valid_ > 0 ? sums_.max_error : NAN,
          .cosine = min(max(cosine, -1.0), 1.0),
          .valid = valid_,
          .non_finite = non_finite_};
}

}  // namespace tensorferry
