// Quantizers that give the bytes of ggml's reference ones, as compiled without fused multiply-adds.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorferry {

/// Each takes a multiple of 32 values, and returns false if one is not finite or a block's scale is too large
/// for f16.
bool quantize_q8_0(const float* values, size_t count, uint8_t* out);
bool quantize_q4_0(const float* values, size_t count, uint8_t* out);

}  // namespace tensorferry
