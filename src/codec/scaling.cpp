// Reads the companions of some rows into a ScaleGrid.
#include "codec/scaling.h"

#include <algorithm>
#include <cmath>

namespace tensorferry {
namespace {

/// The elements of the group index that the rows use.
Range index_range(const Scaling& scaling, Range rows) {
  return scaling.groups_are_rows ? rows : Range{0, scaling.group_index->elements()};
}

Range cells_of(const Scaling& scaling, Range grid_rows) {
  return {grid_rows.first * scaling.grid_columns, grid_rows.count * scaling.grid_columns};
}

void read(const std::optional<PackedMatrix>& matrix, const Inputs& inputs, Range range,
          std::vector<uint8_t>& scratch, std::vector<float>& out) {
  out.resize(matrix ? range.count : 0);
  if (matrix) matrix->decode(inputs, range, scratch, out.data());
}

}  // namespace

uint64_t Scaling::grid_row(uint64_t row) const {
  if (grid_rows == 1) return 0;
  return row / slice_rows * divide_up(slice_rows, block_rows) + row % slice_rows / block_rows;
}

Range Scaling::grid_rows_of(Range rows) const {
  if (group_index && groups_are_rows) return {0, grid_rows};
  return {grid_row(rows.first), grid_row(rows.last()) + 1 - grid_row(rows.first)};
}

void Scaling::add_needs(Range rows, std::vector<Need>& needs) const {
  const auto need = [&](const PackedMatrix& matrix, Range range) {
    needs.push_back({matrix.input, matrix.bytes_of(range)});
  };
  for (const auto* table : {&scales, &biases, &zero_points}) {
    if (*table) need(**table, cells_of(*this, grid_rows_of(rows)));
  }
  if (group_index) need(*group_index, index_range(*this, rows));
  if (global_scale) need(*global_scale, {0, 1});
}

Status Scaling::read_cells(const Inputs& inputs, Range cell_rows, std::vector<uint8_t>& scratch,
                           ScaleGrid& grid) const {
  grid.owner = 0;
  const Range cells = cells_of(*this, cell_rows);
  read(scales, inputs, cells, scratch, grid.scales);
  read(biases, inputs, cells, scratch, grid.biases);
  read(zero_points, inputs, cells, scratch, grid.zeros);
  if (!scales) grid.scales = {scale};
  grid.zero = zero;
  if (zero != 0) {
    for (float& zero_point : grid.zeros) zero_point += zero;
  }

  float global = 1;
  if (global_scale) global_scale->decode(inputs, {0, 1}, scratch, &global);
  grid.factor = global_use == GlobalScale::MultipliesValues ? global : 1;
  const float multiplier = global_use == GlobalScale::MultipliesScales ? global : 1;
  const float divisor = global_use == GlobalScale::DividesScales ? global : scale_divisor;
  if (multiplier != 1 || divisor != 1) {
    for (float& cell : grid.scales) cell = cell * multiplier / divisor;
  }
  if (stands_for_f16 &&
      !std::ranges::all_of(grid.scales, [](float s) { return s > 0 && std::isfinite(s); })) {
    return fail(ErrorCode::Malformed, {"one of its row scales is not a positive number. Export it again."});
  }
  grid.owner = serial;
  grid.cell_rows = cell_rows;
  return {};
}

Status Scaling::read_grid(const Inputs& inputs, Range rows, std::vector<uint8_t>& scratch,
                          ScaleGrid& grid) const {
  // An entry of -1 says that the writer never filled the index in.
  std::vector<float> groups;
  if (group_index) read(group_index, inputs, index_range(*this, rows), scratch, groups);
  if (std::ranges::contains(groups, -1.0F)) groups.clear();
  const auto group_count = static_cast<float>(groups_are_rows ? grid_rows : grid_columns);
  if (std::ranges::any_of(groups, [&](float group) { return group < 0 || group >= group_count; })) {
    return fail(ErrorCode::Malformed, {"its group index names a group that has no scale. Export it again."});
  }
  const auto row_in_grid = [&](size_t i) {
    return groups_are_rows && !groups.empty() ? static_cast<uint64_t>(groups[i]) : grid_row(rows.first + i);
  };
  uint64_t top = kMaxSize;
  uint64_t bottom = 0;
  for (size_t i = 0; i < rows.count; ++i) {
    top = std::min(top, row_in_grid(i));
    bottom = std::max(bottom, row_in_grid(i));
  }
  // With a shuffled group index, each step needs nearly every cell. Reading them each time would be
  // quadratic.
  const bool has_cells = grid.owner == serial && top >= grid.cell_rows.first && bottom < grid.cell_rows.end();
  if (!has_cells) TF_CHECK(read_cells(inputs, {top, bottom + 1 - top}, scratch, grid));
  grid.row_cells.resize(rows.count);
  for (size_t i = 0; i < rows.count; ++i)
    grid.row_cells[i] = static_cast<uint32_t>((row_in_grid(i) - grid.cell_rows.first) * grid_columns);
  grid.column_groups.assign(groups_are_rows ? groups.end() : groups.begin(), groups.end());
  grid.block_columns = uniform() ? UINT32_MAX : static_cast<uint32_t>(block_columns);
  return {};
}

}  // namespace tensorferry
