// How one tensor is stored: all that is needed to find its bytes and work out its values. It names no writer.
#pragma once

#include "codec/scaling.h"

namespace tensorferry {

/// Where an element is stored. A block is the values that share a scale, or else the type's own block.
struct ElementPlace {
  uint64_t block = 0;
  uint64_t index_in_block = 0;
  uint64_t byte_offset = 0;  ///< Of the smallest run of whole bytes that holds the element.
};

/// scheme/storage_of.h makes these, having checked that the sizes of all the parts agree. Copies are cheap,
/// and a tensor without companions allocates nothing.
struct Storage {
  /// Whether rows matter to decoding.
  [[nodiscard]] bool has_rows() const;
  /// The rows that a non-empty range of elements touches; the one row 0 where rows do not matter.
  [[nodiscard]] Range rows_of(Range range) const;
  /// The bytes that decoding a non-empty range needs, the tensor's own first.
  [[nodiscard]] std::vector<Need> needs(Range range) const;
  [[nodiscard]] ElementPlace locate(uint64_t element) const;

  /// In the order of the tensor's list. Companion `i` is input `i + 1`.
  [[nodiscard]] std::span<const StoredCompanion> companions() const;
  /// The rows of `companion.stored` that go with these rows of the weight, such that the parts are again a
  /// weight and its companions. Absent if the rows share a scale or a word with other rows.
  [[nodiscard]] std::optional<Range> companion_rows(const StoredCompanion& companion, Range rows) const;

  PackedMatrix codes;
  std::shared_ptr<const Scaling> scaling;  ///< Null where the stored numbers are the values.
};

}  // namespace tensorferry
