// The caller's settings and the device's facts, which hold for every tensor of a load.
#pragma once

#include "core/json.h"

namespace tensorferry {

enum class Destination : uint8_t { Gpu, Array, Sink };

struct Config {
  static Result<Config> parse(Json json);

  Destination destination = Destination::Gpu;
  bool has_f16 = false;
  bool has_subgroups = false;
  bool fallback_adapter = false;
  uint64_t max_buffer_bytes = kMaxSize;
  uint64_t max_binding_bytes = kMaxSize;

  bool keep_f32_weights = true;
  bool widen_f16_non_matrices = false;
  bool split = false;
  std::string decode_on;

  bool use_fused_q4k = false;
  std::string q4k_mode;
  std::string q4k_layout;
  std::vector<std::string> q4k_fused_roles;

  bool debug_prefers_cpu = false;
  bool debug_forces_gpu = false;
  bool debug_fails_on_cpu = false;
  uint64_t parity_samples = 0;  ///< 0 when the check is off.
};

/// The text of `object[key]`, which must be absent or one of the `choices`.
Result<std::string_view> choice(Json object, const char* key, Words choices);

}  // namespace tensorferry
