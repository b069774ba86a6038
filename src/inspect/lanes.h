// Vector helpers that the accumulators share.
#pragma once

#include <span>

#include "core/simd.h"

/// Keeps a loop as written. Unrolled copies would add to the download and gain nothing.
#define TF_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

namespace tensorferry::simd {

/// Two neighbouring values as doubles.
TF_INLINE F64 load_pair(const float* values) { return widen_low(as<F32>(U64{load<uint64_t>(values), 0})); }

TF_INLINE auto lane_sum(auto vector) {
  if constexpr (sizeof vector[0] == 8)
    return vector[0] + vector[1];
  else
    return (vector[0] + vector[1]) + (vector[2] + vector[3]);
}

/// Adds one to the tally of each cell. The cells are a multiple of eight.
[[gnu::noinline]] inline void increment(uint32_t* tallies, std::span<const uint32_t> cells) {
  TF_ROLLED for (const uint32_t* at = cells.data(), *end = at + cells.size(); at != end; at += 8) {
    for (int lane = 0; lane < 8; ++lane) ++tallies[at[lane]];
  }
}

}  // namespace tensorferry::simd
