// What each writer's tensors and settings mean. checkpoint.cpp finds the tensors.
#pragma once

#include "format/scale_grid.h"

namespace tensorferry::format {

/// A model's quantization settings, read once.
struct Settings {
  explicit Settings(Json root);

  Json root;
  IndexedObject members;
  std::vector<Block> blocks;  ///< Every group or block size stated for weights.
  // From compressed-tensors' `config_groups`.
  uint64_t integer_widths = 0;  ///< Bit n is set if some weights are n-bit integers.
  bool any_symmetric = false;
  bool any_asymmetric = false;
};

/// One weight being established. A scheme fills in `weight`, which starts as a copy of the codes' location.
struct Group {
  const TensorTable& table;
  const Settings& settings;
  const IndexedObject& metadata;  ///< Of the file that holds the codes.
  std::string_view module;        ///< The name of the codes, without its suffix.
  const Tensor& codes;
  const Tensor& scales;
  Tensor& weight;

  [[nodiscard]] const Tensor* find(const char* suffix) const { return table.find(module, suffix); }
};

// The error of each becomes the weight's problem.
Status describe_mlx(const Group& group);
Status describe_ollama(const Group& group);
Status describe_gpt_oss(const Group& group);
Status describe_packed(const Group& group);  ///< compressed-tensors' `weight_packed`.
Status describe_scaled(const Group& group);  ///< A `weight` of FP8, INT8 or FP4 pairs.
Status describe_gptq_or_awq(const Group& group);

}  // namespace tensorferry::format
