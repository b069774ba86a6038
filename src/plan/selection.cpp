#include "plan/selection.h"

#include <algorithm>

#include "core/limits.h"

namespace tensorferry {
namespace {

Failure cannot_cut_stored() {
  return fail(
      ErrorCode::InvalidArgument,
      {"as stored, the chosen rows share blocks or scales with other rows. Decode them, or load it whole."});
}

/// Neighbours become one run, and so one step.
void append(std::vector<Range>& runs, Range run) {
  if (!runs.empty() && runs.back().end() == run.first) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

bool all_below(std::span<const Range> runs, uint64_t limit) {
  return std::ranges::all_of(runs, [limit](Range run) { return run.end() <= limit; });
}

/// Repeats can make a selection much larger than its tensor.
Status check_size(uint64_t run_count, const Shape& shape, const PackedMatrix& codes) {
  if (run_count > limits::kSelectedRuns) {
    return fail(ErrorCode::LimitExceeded,
                {"the selection is over the limit of ", limits::kSelectedRuns, " rows and experts."});
  }
  const auto elements = element_count(shape);
  const auto bytes =
      checked_multiply(elements.value_or(0) / codes.dtype->block_size, codes.dtype->block_bytes);
  if (elements && bytes.value_or(kMaxSize) <= limits::kTensorBytes) return {};
  return fail(ErrorCode::LimitExceeded,
              {"the selection is over the limit of ", limits::kTensorBytes, " bytes."});
}

}  // namespace

uint64_t total_count(std::span<const Range> runs) {
  uint64_t total = 0;
  for (const Range run : runs) total = std::min(total + run.count, kMaxSize + 1);
  return total;
}

Result<SelectedRows> SelectedRows::of(const Selection& selection, const Tensor& tensor,
                                      const PackedMatrix& codes, bool transposed) {
  SelectedRows selected{.shape = tensor.shape, .whole_experts = !selection.rows};
  std::vector<Range> experts{{0, 1}};
  uint64_t expert_rows = codes.rows;
  Shape leading;
  if (selection.experts) {
    const uint64_t count = tensor.shape.size() < 3 ? 0 : tensor.shape[0];
    experts = *selection.experts;
    if (tensor.shape.size() < 3 || !all_below(experts, count))
      return fail(ErrorCode::InvalidArgument, {"each `expert` must be below its ", count, " experts."});
    expert_rows = row_count(std::span(tensor.shape).subspan(1));
    if (!selection.drops_expert_dimension) leading.push_back(total_count(experts));
    selected.shape = leading;
    selected.shape.insert(selected.shape.end(), tensor.shape.begin() + 1, tensor.shape.end());
  }

  const std::vector<Range> rows = selection.rows.value_or(std::vector<Range>{{0, expert_rows}});
  if (selection.rows) {
    if (!all_below(rows, expert_rows)) {
      return fail(ErrorCode::InvalidArgument,
                  {"`rows` and `rowIndices` must lie within its ", expert_rows, " rows."});
    }
    if (transposed)
      return fail(ErrorCode::InvalidArgument, {"it is stored by columns, so `rows` cannot be read apart."});
    selected.shape = leading;
    selected.shape.insert(selected.shape.end(), {total_count(rows), codes.columns});
  }

  TF_CHECK(check_size(checked_multiply(total_count(experts), rows.size()).value_or(kMaxSize), selected.shape,
                      codes));
  for (const Range expert_run : experts) {
    for (uint64_t expert = expert_run.first; expert < expert_run.end(); ++expert) {
      for (const Range run : rows) append(selected.runs, {expert * expert_rows + run.first, run.count});
    }
  }
  if (selected.runs.empty()) selected.runs.emplace_back();
  return selected;
}

std::vector<Range> SelectedRows::values(uint64_t columns) const {
  std::vector<Range> scaled = runs;
  for (Range& run : scaled) run = {run.first * columns, run.count * columns};
  return scaled;
}

Result<std::vector<Range>> stored_bytes_of(const PackedMatrix& matrix, std::span<const Range> runs) {
  const uint64_t unit = matrix.row_unit();
  std::vector<Range> bytes;
  for (const Range& run : runs) {
    const bool ends_both = run.end() == matrix.rows && &run == &runs.back();
    if (run.first % unit != 0 || (run.count % unit != 0 && !ends_both)) return cannot_cut_stored();
    bytes.push_back(matrix.bytes_of_rows(run));
  }
  return bytes;
}

bool follows_rows(const Storage& storage, const StoredCompanion& companion) {
  const Scaling& scaling = *storage.scaling;
  switch (companion.role) {
    case CompanionRole::Scales:
    case CompanionRole::Biases:
    case CompanionRole::ZeroPoints: return scaling.grid_rows * scaling.block_rows >= storage.codes.rows;
    case CompanionRole::GlobalScale: return companion.stored.elements() > 1;
    case CompanionRole::GroupIndex: return scaling.groups_are_rows;
    case CompanionRole::NestedScales: return true;
    default: return false;
  }
}

uint64_t stated_block_rows(const Tensor& tensor) {
  const Shape& block = tensor.extra().block_shape;
  return block.size() == 2 && !tensor.extra().transform ? std::max<uint64_t>(block[0], 1) : 1;
}

Result<std::vector<Range>> SelectedRows::of_companion(const Tensor& tensor, const Storage& storage,
                                                      const StoredCompanion& companion) const {
  const Scaling& scaling = *storage.scaling;
  std::vector<Range> all{{0, companion.stored.rows}};
  if (!follows_rows(storage, companion) || (runs.size() == 1 && shape == tensor.shape && runs[0].first == 0))
    return all;
  const uint64_t block_rows = stated_block_rows(tensor);
  const bool is_index = companion.role == CompanionRole::GroupIndex;
  const bool one_block_still = scaling.grid_rows == 1 && shape.size() <= 2 && row_count(shape) <= block_rows;
  if (one_block_still && !is_index) return all;

  // The result's blocks start at its own first row. Only its very last block, or each expert's, may be short.
  const bool short_blocks = scaling.slice_rows % block_rows != 0;
  const bool for_each_expert =
      companion.role == CompanionRole::GlobalScale && companion.stored.rows != storage.codes.rows;
  std::vector<Range> rows;
  for (const Range& run : runs) {
    const bool several_experts =
        run.count > 0 && run.first / scaling.slice_rows != run.last() / scaling.slice_rows;
    const bool is_last = &run == &runs.back() && shape.size() <= 2;
    const bool joins_blocks = several_experts && short_blocks;
    const bool joins_experts = for_each_expert && (runs.size() > 1 || several_experts);
    const bool keeps_blocks = (is_last || run.count % block_rows == 0) && !joins_blocks && !joins_experts;
    const auto part = storage.companion_rows(companion, run);
    const bool is_whole_run = run.count == storage.codes.rows && runs.size() == 1;
    const bool cuts_index = (is_index || companion.role == CompanionRole::NestedScales) && !is_whole_run;
    if (!part || cuts_index || !(whole_experts || keeps_blocks)) return cannot_cut_stored();
    append(rows, *part);
  }
  return rows;
}

}  // namespace tensorferry
