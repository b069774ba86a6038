#include "affine/layout.h"

#include "core/limits.h"

namespace tensorferry {

std::expected<AffineLayout, const char*> AffineLayout::of(const Storage& storage) {
  const PackedMatrix& codes = storage.codes;
  const Scaling* scaling = storage.scaling.get();
  const IntegerCodes integers = codes.dtype->kernel != nullptr ? codes.dtype->kernel->codes : IntegerCodes{};
  const bool has_own_scales = integers.group_size != 0;
  if (integers.bits == 0 || (!has_own_scales && scaling == nullptr) ||
      (scaling != nullptr && scaling->stands_for_f16)) {
    return std::unexpected("kept as stored, because it is not integer codes times a scale plus a bias");
  }
  if (codes.elements() == 0 || codes.columns > limits::kRowValues) {
    return std::unexpected("kept as stored, because it is empty or its rows are too long");
  }
  if (scaling != nullptr && scaling->group_index && !scaling->groups_in_order) {
    return std::unexpected(
        "kept as stored, because its group index may put neighbouring inputs in different groups");
  }

  AffineLayout layout{.rows = codes.rows, .columns = codes.columns, .bits = integers.bits <= 4 ? 4U : 8U};
  if (has_own_scales) {
    layout.group_size = integers.group_size;
    const bool groups_cross_rows =
        codes.order == PackedMatrix::Order::Flat && codes.columns % layout.group_size != 0;
    if (groups_cross_rows || (scaling != nullptr && scaling->grid_columns != 1)) {
      return std::unexpected("kept as stored, because its scales do not divide its rows into groups");
    }
  } else if (scaling->groups_are_rows) {
    std::swap(layout.rows, layout.columns);
    layout.transposes = true;
    layout.group_size = scaling->grid_rows == 1 ? layout.columns : scaling->block_rows;
  } else {
    layout.group_size = scaling->grid_columns == 1 ? layout.columns : scaling->block_columns;
  }
  return layout;
}

}  // namespace tensorferry
