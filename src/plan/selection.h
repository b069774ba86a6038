// Works out which rows of a tensor, and of its companions, a Selection means.
#pragma once

#include "codec/storage.h"
#include "plan/request.h"

namespace tensorferry {

struct SelectedRows {
  /// Checks a selection of experts and rows against the tensor. `transposed`: rows run down its shape.
  static Result<SelectedRows> of(const Selection& selection, const Tensor& tensor, const PackedMatrix& codes,
                                 bool transposed);

  /// The rows of a companion that make these rows of codes a weight again, when both stay as stored.
  [[nodiscard]] Result<std::vector<Range>> of_companion(const Tensor& tensor, const Storage& storage,
                                                        const StoredCompanion& companion) const;

  /// The runs as values, in rows of that length.
  [[nodiscard]] std::vector<Range> values(uint64_t columns) const;

  Shape shape;
  std::vector<Range> runs;    ///< Never none, but perhaps one that is empty.
  bool whole_experts = true;  ///< No run starts or ends inside the last two dimensions.
};

uint64_t total_count(std::span<const Range> runs);

/// The stored bytes of runs of rows, unless those share a block or a word with other rows.
Result<std::vector<Range>> stored_bytes_of(const PackedMatrix& matrix, std::span<const Range> runs);

/// Whether a companion has entries for each block of rows, rather than serving all rows alike.
bool follows_rows(const Storage& storage, const StoredCompanion& companion);

/// The rows that share a scale, as the tensor's location states it.
uint64_t stated_block_rows(const Tensor& tensor);

}  // namespace tensorferry
