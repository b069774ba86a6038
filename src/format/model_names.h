// Which files belong to one model, as far as their names say.
#pragma once

#include <span>

#include "format/shard_name.h"

namespace tensorferry::format {

/// `model.safetensors.index.json`, or a variant's `model.safetensors.index.fp16.json` or
/// `model.safetensors.fp16.index.json`.
bool is_index_name(std::string_view name);

/// What a model's file, shards and index have in common: `model.fp16` for the names above and for
/// `model.fp16-00001-of-00002.safetensors`.
std::string model_stem(std::string_view name);

/// Whether the name of a safetensors file says that there are more.
bool is_shard_name(std::string_view name);

/// Where the index of a safetensors file may be, the likeliest first.
std::vector<std::string> index_names_for(std::string_view name);

/// The files of one model: a single file, or the shards of a series that are at hand.
struct FileGroup {
  std::vector<std::string_view> paths;
  bool whole = true;
};

/// In the order of their first paths.
std::vector<FileGroup> group_shards(std::span<const std::string_view> paths);

/// A file of the one whole model that has this stem, or else, with `any_name`, of the only model. Empty if
/// there is none.
std::string_view whole_model_among(std::span<const std::string_view> names, std::string_view stem,
                                   bool any_name);

}  // namespace tensorferry::format
