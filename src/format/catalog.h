// What is asked when a model is opened, and what is found.
#pragma once

#include "core/json.h"
#include "tensor/table.h"

namespace tensorferry::format {

struct OpenRequest {
  std::optional<std::string> entry;   ///< The name of the caller's file.
  std::vector<std::string> listing;   ///< Or the paths to choose from.
  std::optional<std::string> config;  ///< The text of a config.json.
  std::string variant;
  bool partial = false;
};

enum class ModelFormat : uint8_t { Gguf, Safetensors, Manifest };

/// A file that holds tensor data.
struct Shard {
  std::string path;
  std::optional<uint64_t> size;
  std::string sha256;          ///< In lower case; empty if there is none to check.
  std::optional<size_t> file;  ///< Among the files that were read. A manifest's shards are not.
};

/// An open model. Its Json values are views of what the ModelReader holds.
struct Catalog {
  ModelFormat format = ModelFormat::Gguf;
  TensorList tensors;
  std::vector<Shard> shards;  ///< By `Tensor::file`.
  std::string folder;         ///< The model's folder within a listing, with its last slash.
  /// Of a repeated key, the last counts. A GGUF model's metadata is in the header of its first shard instead.
  std::vector<Json::Member> metadata;
  Json config;
  std::vector<std::string> warnings;

  // From a manifest.
  std::string unverifiable;  ///< Why the shards' hashes cannot be checked.
  std::string q4k_layout;
  /// Each `sourceTransform` as it is written, by tensor name, since callers see the fields that we do not
  /// use.
  std::unordered_map<std::string_view, Json> stated_transforms;
};

}  // namespace tensorferry::format
