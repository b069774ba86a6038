#include "plan/config.h"

#include <algorithm>

#include "core/text.h"

namespace tensorferry {

Result<std::string_view> choice(Json object, const char* key, Words choices) {
  const Json value = object[key];
  if (!value || is_one_of(value.text(), choices)) return value.text();
  return fail(ErrorCode::InvalidArgument,
              {"`", key, "` is ", Quoted{value.text()}, ", not one of: ", comma_separated(choices), "."});
}

Result<Config> Config::parse(Json json) {
  TF_TRY(decode_on, choice(json, "decodeOn", {"auto", "gpu", "cpu"}));
  TF_TRY(q4k_mode, choice(json, "q4kMaterializationMode", {"dense", "fused", "mixed"}));
  TF_TRY(q4k_layout, choice(json, "q4kLayout", {"row", "col"}));
  const std::string_view destination = json["destination"].text();
  const Json debug = json["loaderDebug"];
  Config config{
      .destination = destination == "array"  ? Destination::Array
                     : destination == "sink" ? Destination::Sink
                                             : Destination::Gpu,
      .has_f16 = json["gpuCapabilities"]["hasF16"].flag(),
      .has_subgroups = json["gpuCapabilities"]["hasSubgroups"].flag(),
      .fallback_adapter = json["fallbackAdapter"].flag(),
      .max_buffer_bytes = json["maxBufferSize"].size().value_or(kMaxSize),
      .max_binding_bytes = json["maxStorageBufferBindingSize"].size().value_or(kMaxSize),
      .keep_f32_weights = json["keepF32Weights"].flag(true),
      .widen_f16_non_matrices = json["allowF32UpcastNonMatmul"].flag(),
      .split = json["split"].flag(),
      .decode_on = std::string(decode_on),
      .use_fused_q4k = json["useFusedQ4K"].flag(),
      .q4k_mode = std::string(q4k_mode),
      .q4k_layout = std::string(q4k_layout),
      .debug_prefers_cpu = debug["preferCpuDequant"].flag(),
      .debug_forces_gpu = debug["forceGpuDequant"].flag(),
      .debug_fails_on_cpu = debug["failOnCpuDequantPath"].flag(),
  };
  const Json roles = json["q4kFusedRoles"];
  for (size_t i = 0; i < roles.item_count(); ++i) config.q4k_fused_roles.emplace_back(roles.item(i).text());
  if (debug["enabled"].flag() && debug["runQ4KDequantParity"].flag()) {
    const double samples = debug["q4kDequantParitySamples"].number().value_or(256);
    config.parity_samples = static_cast<uint64_t>(std::clamp(samples, 1.0, 4096.0));
  }
  return config;
}

}  // namespace tensorferry
