// Joins the stored tensors of a quantized checkpoint into logical weights. docs/formats.md lists the schemes.
#pragma once

#include "format/tensor.h"

namespace tensorferry::format {

enum class SettingsNeed : uint8_t {
  None,
  Config,   ///< config.json, if there is one.
  AnyFile,  ///< That, or the side file of a GPTQ or AWQ writer.
};

SettingsNeed settings_need(const TensorTable& table);

/// The quantization settings within a config.json, or the value itself if it is such settings. Absent if
/// there are none.
Json quantization_settings(Json config);

/// Whether grouping needs this tensor's content, in `Details::values`.
bool states_a_shape(const Tensor& tensor);

/// Sets `logical` on each tensor of codes and marks its companions. A weight that cannot be established gets
/// a problem. `metadata` is each shard's `__metadata__`. `lone_shard` says that scales may be in files that
/// are not here.
void group_checkpoint(const TensorTable& table, std::span<const Json> metadata, Json settings,
                      bool lone_shard);

/// Gives each NVFP4 weight of a GGUF model its sibling `.scale`, which stays listed.
void attach_gguf_scales(const TensorTable& table);

}  // namespace tensorferry::format
