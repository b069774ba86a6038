// The CPU decoders, by the file that defines them. Only the type table uses these names.
#pragma once

#include "dtype/dtype.h"

namespace tensorferry::kernels {

// NOLINTBEGIN(readability-identifier-naming): named as the formats name them.
// floats.cpp
extern const Kernel kF32, kF16, kBF16, kF4, kF8_E4M3, kF8_E5M2, kF8_E4M3FNUZ, kF8_E5M2FNUZ, kF8_E8M0, kNF4,
    kFP4;
// integers.cpp
extern const Kernel kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF64, kU2, kU3, kU4, kU5, kU6, kI2, kI4,
    kAwq;
// linear_blocks.cpp
extern const Kernel kQ1_0, kQ2_0, kQ4_0, kQ4_1, kQ5_0, kQ5_1, kQ8_0, kQ8_1, kQ8_K, kTQ1_0, kTQ2_0;
// k_blocks.cpp
extern const Kernel kQ2_K, kQ3_K, kQ4_K, kQ5_K, kQ6_K;
// table_blocks.cpp
extern const Kernel kIQ4_NL, kIQ4_XS, kMXFP4, kNVFP4;
// grid_blocks.cpp
extern const Kernel kIQ1_S, kIQ1_M, kIQ2_XXS, kIQ2_XS, kIQ2_S, kIQ3_XXS, kIQ3_S;
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorferry::kernels
