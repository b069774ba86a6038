// Works out which values share a scale.
#pragma once

#include "core/sizes.h"

namespace tensorferry::scheme {

struct Block {
  uint64_t rows = 1;
  uint64_t columns = 1;
  bool operator==(const Block&) const = default;
};

/// The `blockShape` for a weight and its scales. One scale for the tensor, a matrix, a row or a column shows
/// in the shapes. Anything else must be exactly one of the `stated` blocks, because edge blocks may be
/// partial.
std::optional<Shape> scale_block(const Shape& weight, const Shape& scales, std::span<const Block> stated);

}  // namespace tensorferry::scheme
