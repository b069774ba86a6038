// How a quantized checkpoint's companions turn its codes into values. Every scheme is a setting of this.
#pragma once

#include "codec/packed_matrix.h"
#include "codec/scale_kernels.h"

namespace tensorferry {

/// A companion as the request gives it. Its input is its index among them, plus one.
struct GivenCompanion {
  std::string_view role;
  Location location;
  PackedMatrix stored;
};

/// Bytes of one input.
struct Need {
  uint32_t input = 0;
  Range bytes;
};

struct Scaling {
  enum class GlobalScale : uint8_t { MultipliesValues, MultipliesScales, DividesScales };

  /// Null for a tensor whose stored numbers are its values.
  static Result<std::unique_ptr<Scaling>> of(const Location& location, const PackedMatrix& codes,
                                             std::span<const GivenCompanion> companions);

  /// Whether one cell serves the whole tensor, so that rows do not matter.
  [[nodiscard]] bool uniform() const { return grid_rows * grid_columns == 1; }
  [[nodiscard]] uint64_t grid_row(uint64_t row) const;
  /// The rows of the grid that a non-empty run of the weight's rows may use.
  [[nodiscard]] Range grid_rows_of(Range rows) const;
  void add_needs(Range rows, std::vector<Need>& needs) const;
  /// Fills the tables of `grid` from these rows of the companions.
  Status read_cells(const Inputs& inputs, Range cell_rows, std::vector<uint8_t>& scratch,
                    ScaleGrid& grid) const;
  /// Fills `grid` for the rows, which it numbers from 0.
  Status read_grid(const Inputs& inputs, Range rows, std::vector<uint8_t>& scratch, ScaleGrid& grid) const;

  uint64_t serial = 0;  ///< Unlike its address, never that of an earlier Scaling.
  /// The first three have one element a cell.
  std::optional<PackedMatrix> scales, biases, zero_points, group_index, global_scale;
  uint64_t slice_rows = 1;  ///< Each run of this many rows starts a new row of blocks.
  uint64_t block_rows = 1;
  uint64_t block_columns = 1;
  uint64_t grid_rows = 1;
  uint64_t grid_columns = 1;
  bool groups_are_rows = false;  ///< `group_index` gives each row a grid row, not each column a grid column.
  float scale = 1;               ///< Where there is no tensor of scales.
  float zero = 0;                ///< Where there are zero points, added to each.
  float scale_divisor = 1;
  GlobalScale global_use = GlobalScale::MultipliesValues;
  bool stands_for_f16 = false;  ///< LiteRT: scales are positive, and values are rounded to f16.
};

}  // namespace tensorferry
