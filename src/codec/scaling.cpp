// Reads the companions of some rows into a ScaleGrid.
#include "codec/scaling.h"

#include <algorithm>
#include <cmath>

#include "core/bytes.h"

namespace tensorferry {
namespace {

/// The indices that the range's members have once each `divisor` of them count as one.
Range divided(Range range, uint64_t divisor) {
  return {range.first / divisor, range.last() / divisor + 1 - range.first / divisor};
}

Range whole(const PackedMatrix& matrix) { return {0, matrix.elements()}; }

/// The elements of the group index that the rows use.
Range index_range(const Scaling& scaling, Range rows) {
  return scaling.groups_are_rows ? rows : whole(*scaling.group_index);
}

Range cells_of(const Scaling& scaling, Range grid_rows) {
  return {grid_rows.first * scaling.grid_columns, grid_rows.count * scaling.grid_columns};
}

uint64_t grid_rows_per_global(const Scaling& scaling) {
  return scaling.grid_rows / scaling.global_scale->elements();
}

/// Fills the tables of a ScaleGrid that have an entry for each cell, for some rows of the grid.
struct CellReader {
  void read(const PackedMatrix& matrix, Range range, std::vector<float>& out) const {
    out.resize(range.count);
    matrix.decode(inputs, range, scratch, out.data());
  }

  Status read_cells() const {
    grid.owner = nullptr;
    if (scaling.code_table) TF_CHECK(check_code_table());
    read_scales();
    apply_global_scale();
    read_zeros();
    grid.biases.clear();
    if (scaling.biases) read(*scaling.biases, cells, grid.biases);
    const auto is_positive = [](float scale) { return scale > 0 && std::isfinite(scale); };
    if (scaling.stands_for_f16 && !std::ranges::all_of(grid.scales, is_positive)) {
      return fail(ErrorCode::Malformed, {"one of its row scales is not a positive number. Export it again."});
    }
    grid.owner = scaling.shared_from_this();
    grid.cell_rows = cell_rows;
    return {};
  }

  Status check_code_table() const {
    std::vector<float> stored;
    read(*scaling.code_table, whole(*scaling.code_table), stored);
    // Tools that cast a whole checkpoint round this table too, to as few as 8 bits.
    const auto agrees = [](float a, float b) { return std::abs(a - b) <= std::abs(b) / 128; };
    if (std::ranges::equal(stored, scaling.code_values, agrees)) return {};
    return fail(ErrorCode::UnsupportedDtype,
                {"its `codeTable` is not that of its type, and other tables are not supported."});
  }

  void read_scales() const {
    std::vector<float>& scales = grid.scales;
    if (!scaling.scales) {
      scales = {scaling.scale};
      return;
    }
    const Range stored = divided(cells, scaling.cells_per_scale);
    read(*scaling.scales, stored, scales);
    if (scaling.nested) expand_nested(*scaling.nested, stored);
    if (scaling.cells_per_scale > 1) repeat_scales();
    if (scaling.scale_divisor != 1) {
      for (float& scale : scales) scale /= scaling.scale_divisor;
    }
  }

  void expand_nested(const Nesting& nested, Range stored) const {
    std::vector<float> table;
    std::vector<float> outer;
    read(nested.table, whole(nested.table), table);
    read(nested.scales, divided(stored, nested.block_size), outer);
    const float* next_outer = outer.data();
    for_each_row(stored, nested.block_size, [&](uint64_t, size_t, size_t count, size_t done) {
      const float multiplier = *next_outer++;
      for (float& scale : std::span(grid.scales).subspan(done, count))
        scale = table[static_cast<uint8_t>(scale)] * multiplier + nested.offset;
    });
  }

  void repeat_scales() const {
    const std::vector<float> stored = grid.scales;
    const float* next = stored.data();
    grid.scales.resize(cells.count);
    for_each_row(cells, scaling.cells_per_scale, [&](uint64_t, size_t, size_t count, size_t done) {
      std::fill_n(&grid.scales[done], count, *next++);
    });
  }

  void apply_global_scale() const {
    using enum Scaling::GlobalScale;
    grid.globals.clear();
    if (!scaling.global_scale) return;
    const uint64_t rows_each = grid_rows_per_global(scaling);
    read(*scaling.global_scale, divided(cell_rows, rows_each), grid.globals);
    if (scaling.global_use == MultipliesValues) return;
    const float* next = grid.globals.data();
    for_each_row(cells, rows_each * scaling.grid_columns, [&](uint64_t, size_t, size_t count, size_t done) {
      const float global = *next++ / scaling.global_divisor;
      multiply_or_divide(std::span(grid.scales).subspan(done, count), global,
                         scaling.global_use == DividesScales);
    });
  }

  void read_zeros() const {
    grid.zero = scaling.zero;
    grid.zeros.resize(scaling.zero_points ? cells.count : 0);
    if (!scaling.zero_points) return;
    const PackedMatrix& stored = *scaling.zero_points;
    const LoweredZeros lowered = scaling.lowered;
    stored.fetch(inputs, cells, scratch);
    if (lowered.word_addend != 0 || lowered.middle_word != 0) raise_words(stored.bytes_of(cells).count);
    stored.decode_fetched(scratch.data(), cells, grid.zeros.data());
    if (lowered.each_code) {
      const auto largest = static_cast<float>((1U << stored.code_bits()) - 1);
      for (float& zero : grid.zeros) zero = zero == largest ? 0 : zero + 1;
    }
    if (scaling.zero != 0) {
      for (float& zero : grid.zeros) zero += scaling.zero;
    }
  }

  /// Works on the words in `scratch`. The last may be partial, which is harmless: carries only go up.
  void raise_words(uint64_t bytes) const {
    const uint32_t addend = scaling.lowered.word_addend;
    const uint32_t middle = scaling.lowered.middle_word;
    const uint32_t lowered_middle = middle - (middle >> (scaling.zero_points->code_bits() - 1));
    if (scratch.size() < round_up(bytes, 4)) scratch.resize(round_up(bytes, 4));
    for (size_t at = 0; at < bytes; at += 4) {
      const auto word = load<uint32_t>(&scratch[at]);
      const bool is_middle = middle != 0 && (word == middle || word == lowered_middle);
      store(&scratch[at], is_middle ? middle : word + addend);
    }
  }

  const Scaling& scaling;
  const Inputs& inputs;
  std::vector<uint8_t>& scratch;
  ScaleGrid& grid;
  Range cell_rows;
  Range cells = cells_of(scaling, cell_rows);
};

/// The group index for the rows. Empty if there is none, or if the writer never filled it in.
Result<std::vector<float>> read_groups(const Scaling& scaling, const Inputs& inputs, Range rows,
                                       std::vector<uint8_t>& scratch) {
  if (!scaling.group_index) return {};
  const Range range = index_range(scaling, rows);
  std::vector<float> groups(range.count);
  scaling.group_index->decode(inputs, range, scratch, groups.data());
  if (std::ranges::contains(groups, -1.0F)) return {};
  const auto count = static_cast<float>(scaling.groups_are_rows ? scaling.grid_rows : scaling.grid_columns);
  if (std::ranges::all_of(groups, [count](float group) { return group >= 0 && group < count; }))
    return groups;
  return fail(ErrorCode::Malformed, {"its group index names a group that has no scale. Export it again."});
}

/// Sets the factor of each row of a grid whose `row_cells` are known.
void set_factors(const Scaling& scaling, ScaleGrid& grid) {
  const bool global = scaling.global_scale && scaling.global_use == Scaling::GlobalScale::MultipliesValues;
  grid.factor = global ? grid.globals[0] : scaling.factor;
  grid.row_factors.clear();
  if (!global || grid.globals.size() == 1) return;
  const uint64_t rows_each = grid_rows_per_global(scaling);
  for (const uint32_t cell : grid.row_cells) {
    const uint64_t grid_row = grid.cell_rows.first + cell / scaling.grid_columns;
    grid.row_factors.push_back(grid.globals[grid_row / rows_each - grid.cell_rows.first / rows_each]);
  }
}

}  // namespace

uint64_t Scaling::grid_row(uint64_t row) const {
  if (grid_rows == 1) return 0;
  if (block_rows == 1) return row;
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
  const Range cell_rows = grid_rows_of(rows);
  const Range cells = cells_of(*this, cell_rows);
  if (scales) need(*scales, divided(cells, cells_per_scale));
  if (biases) need(*biases, cells);
  if (zero_points) need(*zero_points, cells);
  if (group_index) need(*group_index, index_range(*this, rows));
  if (global_scale) need(*global_scale, divided(cell_rows, grid_rows_per_global(*this)));
  if (nested) {
    need(nested->table, whole(nested->table));
    need(nested->scales, divided(divided(cells, cells_per_scale), nested->block_size));
  }
  if (code_table) need(*code_table, whole(*code_table));
}

Status Scaling::read_grid(const Inputs& inputs, Range rows, std::vector<uint8_t>& scratch,
                          ScaleGrid& grid) const {
  TF_TRY(groups, read_groups(*this, inputs, rows, scratch));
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
  const bool has_cells =
      grid.owner.get() == this && top >= grid.cell_rows.first && bottom < grid.cell_rows.end();
  if (!has_cells) TF_CHECK((CellReader{*this, inputs, scratch, grid, {top, bottom + 1 - top}}.read_cells()));
  grid.row_cells.resize(rows.count);
  for (size_t i = 0; i < rows.count; ++i)
    grid.row_cells[i] = static_cast<uint32_t>((row_in_grid(i) - grid.cell_rows.first) * grid_columns);
  grid.column_groups.assign(groups_are_rows ? groups.end() : groups.begin(), groups.end());
  grid.block_columns = uniform() ? UINT32_MAX : static_cast<uint32_t>(block_columns);
  set_factors(*this, grid);
  return {};
}

}  // namespace tensorferry
