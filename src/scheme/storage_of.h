// From a tensor's description to its Storage. This is the last place that knows a writer's name.
#pragma once

#include "codec/storage.h"

namespace tensorferry {

/// Checks a tensor against its size and its companions, and describes how they are stored. The tensor may be
/// a model's, or a caller's location with the sizes of the bytes in hand. One with a problem gives that.
/// `transposed`: the rows of a Q4_K or Q6_K matrix run down its shape.
Result<Storage> storage_of(const Tensors& tensors, TensorIndex index, bool transposed = false);

/// The tensor's own bytes alone, for codes that are wanted raw and have come without their companions.
Result<PackedMatrix> codes_of(const Tensor& tensor, bool transposed = false);

/// The error for bytes in hand that came without a companion that they need.
Failure missing_companion(CompanionRole role);

/// For bytes in hand: checks that a `shape` companion, if there is one, holds `shape`.
Status check_shape_companion(const Storage& storage, const Shape& shape, const Inputs& inputs);

}  // namespace tensorferry
