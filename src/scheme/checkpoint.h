// Joins the stored tensors of a quantized checkpoint into weights. What no recogniser is sure of gets a
// problem. docs/checkpoints.md lists the schemes, and says how to add one.
#pragma once

#include "core/json.h"
#include "tensor/table.h"

namespace tensorferry::scheme {

/// What a model's files say, apart from its tensors.
struct CheckpointFacts {
  std::vector<Json> metadata;    ///< Each shard's `__metadata__`.
  Json config;                   ///< The whole file, or the caller's option, that has the settings.
  std::string settings_problem;  ///< Says so if such a file is there but cannot be read.
  bool partial = false;          ///< Some shards are missing.
};

/// The files beside the model that may hold its settings, in the order to try them. None if no tensor looks
/// quantized.
std::span<const char* const> settings_files(const TensorTable& table);

/// The quantization settings within a config.json, or the value itself if it is such settings. Absent if
/// there are none.
Json quantization_settings(Json config);

/// Whether this is a small tensor that describes a weight, so that the table must be given its content.
bool needs_content(const Tensor& tensor);

/// Lists a weight in place of each tensor of codes, and takes the companions of those without a problem off
/// the list. The work comes in small steps, so that a large model does not hold up a page.
class Grouping {
 public:
  virtual ~Grouping() = default;
  [[nodiscard]] virtual size_t step_count() const = 0;
  /// Each step is run once, in order.
  virtual void run(size_t step) = 0;
};

/// Null if no tensor could be quantized.
std::unique_ptr<Grouping> start_grouping(TensorTable& table, CheckpointFacts facts);

}  // namespace tensorferry::scheme
