// How a weight's companions turn its codes into values. Every quantized checkpoint is a setting of
//
//   value = ((code - zero) * scale + bias) * factor
//
// in f32, each step rounded. A grid cuts the matrix of codes into cells, each with one zero, scale and bias.
#pragma once

#include <array>

#include "codec/packed_matrix.h"
#include "codec/scale_kernels.h"
#include "tensor/tensor.h"

namespace tensorferry {

/// A companion's bytes, in the type that it is stored as.
struct StoredCompanion {
  CompanionRole role = CompanionRole::Scales;
  TensorIndex tensor = 0;
  PackedMatrix stored;  ///< One with an element for each cell has the rows of the grid, whatever its shape.
};

/// Bytes of one input.
struct Need {
  uint32_t input = 0;
  Range bytes;
};

/// Scales that are quantized in their turn. Stored scale `i` is an index, and stands for
/// `table[index] * scales[i / block_size] + offset`.
struct Nesting {
  PackedMatrix table;  ///< 256 floats.
  PackedMatrix scales;
  uint64_t block_size = 1;
  float offset = 0;
};

/// Zero points that were stored one too low, in 32-bit words of codes.
struct LoweredZeros {
  /// Added to each word, carries and all, before it is taken apart: 0x11111111 for 4-bit codes.
  uint32_t word_addend = 0;
  /// For symmetric weights, a word of middle codes, 0x88888888 for 4 bits; else 0. Writers disagree on
  /// whether to lower it, so a stored word that equals it, or it less 1 in every code, means this word.
  uint32_t middle_word = 0;
  /// For codes that cross words, in place of the above: 1 is added to each code alone, and the largest wraps
  /// to 0.
  bool each_code = false;
};

/// Each PackedMatrix here is a companion, with the type that its bytes mean; its `input` says which.
struct Scaling : std::enable_shared_from_this<Scaling> {
  enum class GlobalScale : uint8_t {
    MultipliesValues,  ///< It is the `factor`.
    MultipliesScales,  ///< `scale * (global / global_divisor)`
    DividesScales,     ///< `scale / global`
  };

  /// Whether one cell serves the whole tensor, so that rows do not matter.
  [[nodiscard]] bool uniform() const { return grid_rows * grid_columns == 1; }
  /// The row of the grid for a row of the codes, unless `group_index` gives it.
  [[nodiscard]] uint64_t grid_row(uint64_t row) const;
  /// The rows of the grid that a non-empty run of the weight's rows may use.
  [[nodiscard]] Range grid_rows_of(Range rows) const;
  /// Adds the bytes of companions that read_grid() reads for these rows.
  void add_needs(Range rows, std::vector<Need>& needs) const;
  /// Fills `grid` for the rows, which it numbers from 0. The grid keeps its cells for the next call on the
  /// same Scaling, so the inputs must be the same bytes each time.
  Status read_grid(const Inputs& inputs, Range rows, std::vector<uint8_t>& scratch, ScaleGrid& grid) const;

  std::vector<StoredCompanion> companions;

  // The grid. Cell (r, c) is number `r * grid_columns + c`. Cells at the edges may be partial.
  uint64_t slice_rows = 1;  ///< Each run of this many rows, such as an expert, starts a new row of cells.
  uint64_t block_rows = 1;
  uint64_t block_columns = 1;
  uint64_t grid_rows = 1;
  uint64_t grid_columns = 1;
  /// I32 or I64. Replaces `column / block_columns` with `group_index[column]`, unless an entry is -1.
  std::optional<PackedMatrix> group_index;
  bool groups_in_order = false;  ///< The writer's settings say that `group_index` changes nothing.
  /// The codes are `[in, out]`: `group_index` gives each row its grid row, not each column its grid column.
  bool groups_are_rows = false;

  // The scale of a cell is `scales[cell / cells_per_scale]`, then nested, then the global scale or divisor.
  std::optional<PackedMatrix> scales;
  float scale = 1;               ///< Where there are no `scales`.
  uint64_t cells_per_scale = 1;  ///< More than 1 where blocks run on across the ends of rows.
  std::optional<Nesting> nested;
  float scale_divisor = 1;

  // The zero of a cell is `zero_points[cell] + zero`.
  std::optional<PackedMatrix> zero_points;
  LoweredZeros lowered;
  float zero = 0;

  std::optional<PackedMatrix> biases;  ///< One for each cell.

  /// Element `grid row / (grid_rows / elements)` applies: one for the tensor, each expert or each row.
  std::optional<PackedMatrix> global_scale;
  GlobalScale global_use = GlobalScale::MultipliesValues;
  float global_divisor = 1;
  float factor = 1;  ///< Where no global scale multiplies the values.

  /// The writer's copy of the 16 values that the codes' type stands for. It is checked, and not used.
  std::optional<PackedMatrix> code_table;
  std::array<float, 16> code_values{};

  bool stands_for_f16 = false;  ///< Scales must be positive, and values are rounded to f16.
};

}  // namespace tensorferry
