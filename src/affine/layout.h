// The affine form: one layout for every weight that is integer codes times a scale plus a bias.
//
//   value[row][column] = code[row][column] * scale[row][column / group_size] + bias[row][column / group_size]
//
// A row is an output feature. Codes are unsigned, lowest bits first, and each row starts a 32-bit word.
#pragma once

#include <expected>

#include "codec/storage.h"

namespace tensorferry {

/// The three arrays of the form.
enum class AffinePart : uint8_t { Codes, Scales, Biases };

struct AffineLayout {
  /// A band of stored rows that is turned on its side must be a multiple of this, but for the last, so that
  /// it fills whole words.
  static constexpr uint64_t kBandRows = 32;

  /// The layout for a matrix, or else why it has none, as a reason for plan().
  static std::expected<AffineLayout, const char*> of(const Storage& storage);

  [[nodiscard]] const Dtype& dtype() const { return *find_dtype(bits == 4 ? "AFFINE4" : "AFFINE8"); }
  [[nodiscard]] uint64_t groups_per_row() const { return divide_up(columns, group_size); }
  [[nodiscard]] uint64_t row_bytes(AffinePart part) const {
    return 4 * (part == AffinePart::Codes ? divide_up(columns * bits, 32) : groups_per_row());
  }

  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t group_size = 1;
  uint32_t bits = 4;
  bool transposes = false;  ///< The stored rows are its columns.
};

}  // namespace tensorferry
