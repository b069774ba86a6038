// The distance between two streams of values, summed in double.
#pragma once

#include <span>

namespace tensorferry {

class Comparison {
 public:
  /// Pairs that hold a NaN or an infinity are only counted. A measure that has no value is NaN.
  struct Distance {
    double rmse, max_error, cosine, valid, non_finite;
  };

  /// `a` and `b` are of one length.
  void take(std::span<const float> a, std::span<const float> b);
  void take(std::span<const double> a, std::span<const double> b);

  [[nodiscard]] Distance distance() const;

 private:
  /// Of one number, or of each lane of a vector.
  template <class T>
  struct Sums {
    T squared_error{}, max_error{}, ab{}, aa{}, bb{};

    void add(T a, T b);
  };

  void take_pair(double a, double b);

  Sums<double> sums_;
  double valid_ = 0;
  double non_finite_ = 0;
};

}  // namespace tensorferry
