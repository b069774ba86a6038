// The per-value work of quantized checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/sizes.h"

namespace tensorferry {

/// The companions of some rows of a weight, as floats. Whatever the scheme, a value is
/// `((code - zero) * scale + bias) * factor`, with the zero, scale and bias of the value's cell.
struct ScaleGrid {
  /// Turns the codes of `count` columns of one row into values, in place.
  void apply(size_t row, size_t column, size_t count, float* values) const;

  std::vector<float> scales;
  std::vector<float> zeros;         ///< Empty when `zero` serves every cell.
  std::vector<float> biases;        ///< Empty when there are none.
  std::vector<uint32_t> row_cells;  ///< The first cell of each row.
  std::vector<uint32_t>
      column_groups;  ///< Each column's cell in its row. When empty, `column / block_columns`.
  uint32_t block_columns = 1;
  float zero = 0;
  float factor = 1;
  uint64_t owner = 0;  ///< The serial of the Scaling whose cells these are, or 0.
  Range cell_rows;     ///< The rows of its grid that they come from.
};

/// Writes the `bits` bits from bit `shift` of each of `count` 32-bit words, as floats.
void unpack_word_field(const uint8_t* words, size_t count, uint32_t shift, uint32_t bits, float* out);

}  // namespace tensorferry
