// The shard manifest (RDRR): a JSON file that locates tensors in headerless shards.
#pragma once

#include "format/catalog.h"

namespace tensorferry::format {

Result<std::vector<Shard>> manifest_shards(Json manifest);

/// Why the shards' hashes cannot be checked; empty if they can.
std::string why_unverifiable(Json manifest);

/// What the scales of a tensor's `sourceTransform` are stored under, after its name.
inline constexpr std::string_view kScaleSourceSuffix = ".scale_source";

/// Adds a tensor, and any scales of its `sourceTransform`. Companions are left to be linked.
Status read_manifest_tensor(std::string_view name, Json location, std::span<const Shard> shards,
                            Tensors& tensors);

/// Tied weights may name exactly the same run of bytes, but no runs may overlap in part.
Status check_overlaps(const Tensors& tensors);

}  // namespace tensorferry::format
