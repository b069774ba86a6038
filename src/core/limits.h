// Limits on what a header may ask for, each checked before allocating. docs/errors.md states them.
#pragma once

#include "core/sizes.h"

namespace tensorferry::limits {

inline constexpr uint64_t kHeaderBytes = 128 * kMiB;
inline constexpr uint64_t kTensors = 2'000'000;
inline constexpr uint64_t kMetadataKeys = 1'000'000;
inline constexpr uint64_t kShards = 65'535;
inline constexpr uint64_t kRank = 64;
inline constexpr uint64_t kNesting = 64;
inline constexpr uint64_t kJsonValues = 24'000'000;
/// For tensors with padded rows or a grid of scales, whose rows are worked on whole.
inline constexpr uint64_t kRowValues = 2 * kMiB;
/// For `experts` times `rowIndices`.
inline constexpr uint64_t kSelectedRuns = 2'000'000;
inline constexpr uint64_t kTensorBytes = 256 * 1024 * kMiB;

}  // namespace tensorferry::limits
