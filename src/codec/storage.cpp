#include "codec/storage.h"

namespace tensorferry {

bool Storage::has_rows() const {
  return codes.order != PackedMatrix::Order::Flat || (scaling && !scaling->uniform());
}

Range Storage::rows_of(Range range) const {
  if (!has_rows()) return {0, 1};
  const uint64_t top = range.first / codes.columns;
  return {top, range.last() / codes.columns + 1 - top};
}

std::vector<Need> Storage::needs(Range range) const {
  std::vector<Need> needs{{codes.input, codes.bytes_of(range)}};
  if (scaling) scaling->add_needs(rows_of(range), needs);
  return needs;
}

ElementPlace Storage::locate(uint64_t element) const {
  const uint64_t offset = codes.bytes_of({element, 1}).first;
  const uint64_t row = element / codes.columns;
  const uint64_t column = element % codes.columns;
  if (!scaling || codes.dtype->kind == DtypeKind::Quantized) {
    const uint64_t index = codes.order == PackedMatrix::Order::Flat ? element : column;
    return {offset / codes.dtype->block_bytes, index % codes.dtype->block_size, offset};
  }
  if (scaling->uniform()) return {0, element, offset};
  const uint64_t width = scaling->block_columns;
  if (const uint64_t run = width * scaling->cells_per_scale; run > width)
    return {element / run, element % run, offset};
  return {scaling->grid_row(row) * scaling->grid_columns + column / width,
          row % scaling->slice_rows % scaling->block_rows * width + column % width, offset};
}

std::span<const StoredCompanion> Storage::companions() const {
  return scaling ? scaling->companions : std::span<const StoredCompanion>();
}

std::optional<Range> Storage::companion_rows(const StoredCompanion& companion, Range rows) const {
  const Range all{0, companion.stored.rows};
  if (rows.count == codes.rows || scaling->grid_rows == 1) return all;
  switch (companion.role) {
    case CompanionRole::Shape:
    case CompanionRole::CodeTable:
    case CompanionRole::NestedTable: return all;
    case CompanionRole::NestedScales: return std::nullopt;
    case CompanionRole::GroupIndex: return scaling->groups_are_rows ? std::nullopt : std::optional(all);
    case CompanionRole::GlobalScale:
      if (all.count == 1) return all;
      break;
    case CompanionRole::Scales:
    case CompanionRole::Biases:
    case CompanionRole::ZeroPoints:
      if (all.count != scaling->grid_rows || scaling->cells_per_scale > 1) return std::nullopt;
  }
  const auto starts_a_cell = [this](uint64_t row) {
    return row % scaling->slice_rows % scaling->block_rows == 0;
  };
  if (rows.count == 0 || !starts_a_cell(rows.first) || !starts_a_cell(rows.end())) return std::nullopt;
  // A global scale serves several rows of the grid: a cut must lie within one such run.
  const Range cell_rows = scaling->grid_rows_of(rows);
  const uint64_t run = scaling->grid_rows / all.count;
  const Range part{cell_rows.first / run, cell_rows.last() / run + 1 - cell_rows.first / run};
  return part.count <= 1 ? std::optional(part) : run == 1 ? std::optional(cell_rows) : std::nullopt;
}

}  // namespace tensorferry
