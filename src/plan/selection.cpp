#include "plan/selection.h"

#include "core/text.h"

namespace tensorferry {

Failure cannot_cut_stored() {
  return fail(
      ErrorCode::InvalidArgument,
      {"as stored, the chosen rows share blocks or scales with other rows. Decode them, or load it whole."});
}

Result<Selection> Selection::parse(Json request, const Location& location, const PackedMatrix& codes,
                                   bool transposed) {
  Selection selection{.shape = location.shape, .rows = {0, codes.rows}};
  if (const Json ranges = request["ranges"]) {
    uint64_t total = 0;
    for (size_t i = 0; i < ranges.item_count(); ++i) {
      const Range range{ranges.item(i).item(0).size().value_or(kMaxSize),
                        ranges.item(i).item(1).size().value_or(kMaxSize)};
      if (range.end() > codes.elements())
        return fail(ErrorCode::InvalidArgument, {"an element is out of range."});
      selection.ranges.push_back(range);
      total += range.count;
    }
    selection.shape = {total};
    selection.whole = false;
    selection.by_elements = true;
    return selection;
  }

  const Json expert = request["expert"];
  if (expert) {
    const uint64_t experts = location.shape.size() < 3 ? 0 : location.shape[0];
    if (expert.size().value_or(experts) >= experts) {
      return fail(ErrorCode::InvalidArgument,
                  {"`expert` must be a whole number below its ", experts, " experts."});
    }
    selection.rows = {*expert.size() * (codes.rows / experts), codes.rows / experts};
    selection.shape.erase(selection.shape.begin());
  }
  if (const Json rows = request["rows"]) {
    const uint64_t start = rows.item(0).size().value_or(kMaxSize);
    const uint64_t end = rows.item(1).size().value_or(kMaxSize);
    if (start > end || end > selection.rows.count) {
      return fail(ErrorCode::InvalidArgument,
                  {"`rows` must be [start, end], within its ", selection.rows.count, " rows."});
    }
    if (transposed && !location.json["originalShape"]) {
      return fail(ErrorCode::InvalidArgument, {"it is stored by columns, so `rows` cannot be read apart."});
    }
    selection.rows = {selection.rows.first + start, end - start};
    selection.shape = {end - start, codes.columns};
  }
  selection.whole = selection.rows.count == codes.rows;
  return selection;
}

Result<Range> Selection::companion_rows(const StoredTensor& tensor, const GivenCompanion& companion) const {
  const Scaling& scaling = *tensor.scaling;
  const Range all{0, companion.stored.rows};
  const bool per_cell = is_one_of(companion.role, {"scales", "biases", "zeroPoints"});
  if (whole || scaling.grid_rows == 1 || (!per_cell && !scaling.groups_are_rows)) return all;

  const auto starts_a_block = [&](uint64_t row) {
    return row % scaling.slice_rows % scaling.block_rows == 0;
  };
  const bool cuts_cleanly = rows.count > 0 && starts_a_block(rows.first) && starts_a_block(rows.end()) &&
                            !(scaling.groups_are_rows && scaling.group_index) &&
                            companion.stored.rows == scaling.grid_rows;
  if (!cuts_cleanly) return cannot_cut_stored();
  return scaling.grid_rows_of(rows);
}

}  // namespace tensorferry
