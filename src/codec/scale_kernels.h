// The per-value work of quantized checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/sizes.h"

namespace tensorferry {

struct Scaling;

/// The companions of some rows of a weight, as floats. Whatever the scheme, a value is
/// `((code - zero) * scale + bias) * factor`, with the zero, scale and bias of the value's cell.
struct ScaleGrid {
  /// Turns the codes of `count` columns of one row into values, in place.
  void apply(size_t row, size_t column, size_t count, float* values) const;

  std::vector<float> scales;
  std::vector<float> zeros;         ///< Empty when `zero` serves every cell.
  std::vector<float> biases;        ///< Empty when there are none.
  std::vector<uint32_t> row_cells;  ///< The first cell of each row.
  std::vector<float> row_factors;   ///< Each row's factor. Empty when `factor` serves every row.
  /// Each column's cell in its row. When empty, that is `column / block_columns`.
  std::vector<uint32_t> column_groups;
  uint32_t block_columns = 1;
  float zero = 0;
  float factor = 1;

  // What lets Scaling::read_grid use the cells again.
  std::shared_ptr<const Scaling> owner;
  Range cell_rows;             ///< The rows of the owner's grid that the cells come from.
  std::vector<float> globals;  ///< The global scales of those rows.
};

/// Multiplies or divides each value by `operand`.
void multiply_or_divide(std::span<float> values, float operand, bool divide);

/// Writes the `bits` bits from bit `shift` of each of `count` 32-bit words, as floats. Bits past the top of a
/// word are the lowest of the word `stride` bytes on.
void unpack_word_field(const uint8_t* words, size_t stride, size_t count, uint32_t shift, uint32_t bits,
                       float* out);

}  // namespace tensorferry
