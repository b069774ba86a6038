// Works out which values share a scale.
#pragma once

#include "format/tensor.h"

namespace tensorferry::format {

struct Block {
  uint64_t rows = 1;
  uint64_t columns = 1;
};

/// The `blockShape` for a weight and its scales. One scale for the tensor, a matrix, a row or a column shows
/// in the shapes. Anything else must be exactly one of the `stated` blocks, because edge blocks may be
/// partial.
std::optional<Shape> scale_block(const Shape& weight, const Shape& scales, std::span<const Block> stated);

}  // namespace tensorferry::format
