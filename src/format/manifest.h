// The shard manifest (RDRR): a JSON file that locates tensors in headerless shards.
#pragma once

#include "format/tensor.h"

namespace tensorferry::format {

/// A file that holds tensor data.
struct Shard {
  std::string path;
  std::optional<uint64_t> size;
  std::string sha256;  ///< In lower case; empty if there is none to check.
};

Result<std::vector<Shard>> manifest_shards(Json manifest);

/// Why the shards' hashes cannot be checked; empty if they can.
std::string why_unverifiable(Json manifest);

/// Adds the tensors of a name-to-location map, in the order of their bytes.
Status add_manifest_tensors(Json locations, const std::vector<Shard>& shards, TensorTable& table);

}  // namespace tensorferry::format
