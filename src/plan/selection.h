// The part of a tensor that a request asks for.
#pragma once

#include "codec/stored_tensor.h"

namespace tensorferry {

struct Selection {
  /// Reads the request's `rows` and `expert`, or its `ranges` of elements.
  static Result<Selection> parse(Json request, const Location& location, const PackedMatrix& codes,
                                 bool transposed);

  /// The rows of a companion that go with the selected rows of codes, when both are delivered as stored.
  [[nodiscard]] Result<Range> companion_rows(const StoredTensor& tensor,
                                             const GivenCompanion& companion) const;

  Shape shape;
  Range rows;                 ///< Unless `ranges` are given.
  std::vector<Range> ranges;  ///< Runs of elements, to be delivered end to end.
  bool whole = true;
  bool by_elements = false;
};

Failure cannot_cut_stored();

}  // namespace tensorferry
