#pragma once

#include "core/result.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// Writes floats as F64, F32, F16 or BF16, rounding to nearest even. `out` is aligned for doubles.
Status encode_values(const Dtype& dtype, std::span<const float> values, uint8_t* out);

}  // namespace tensorferry
