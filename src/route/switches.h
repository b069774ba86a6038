// The routing rules of `output: 'auto'` on the GPU, with the switches taken over from doppler-gpu.
// docs/loading.md lists the rules in order.
#pragma once

#include "plan/request.h"

namespace tensorferry {

/// The per-route function that was called in place of loadTensorToGPU.
enum class RouteFunction : uint8_t {
  None,
  Q4KFused,
  Q4KDequant,
  Q6K,
  BF16,
  Float,
  W4A16Fused,
  W4A16Dequant,
  LiteRTInt4Fused,
};

/// js/options.ts gives the public meaning of each.
struct Switches {
  RouteFunction function = RouteFunction::None;
  Processor decode_on = Processor::Auto;
  bool has_f16 = false;
  bool has_subgroups = false;
  bool fallback_adapter = false;
  bool keep_f32_weights = true;
  bool widen_f16_non_matrices = false;
  bool use_fused_q4k = false;
  bool mixed_q4k = false;
  Layout q4k_layout = Layout::Unstated;
  uint32_t q4k_fused_roles = 0;  ///< Bit `i` is the Role of that value.
  bool debug_prefers_cpu = false;
  bool debug_forces_gpu = false;
  bool debug_fails_on_cpu = false;
};

/// A request for the planner, and what the caller is told of it.
struct Route {
  static Route to(std::string_view dtype, const char* reason) {
    return {.request = {.form = find_dtype(dtype)}, .reason = reason};
  }

  Request request;
  const char* reason = "";
  bool for_fused_kernel = false;  ///< Kept as stored for a kernel that reads it by rows.
  bool warn = false;              ///< The caller may not expect this; the reason goes to `onWarning`.
};

/// For a tensor whose values f32 can hold.
Route automatic_route(const Tensor& tensor, const Switches& switches, uint64_t max_binding_bytes);
/// Fails if the tensor is not one that `switches.function` takes.
Result<Route> route_for_function(const Tensor& tensor, const Switches& switches);
Result<Processor> choose_processor(const Tensor& tensor, const Dtype* form, const Switches& switches);
/// Whether the values are in the order of the transposed weight. `q4k_layout` speaks for Q4_K alone.
bool is_by_columns(const Tensor& tensor, const Switches& switches);

// The public predicates, on which the rules rest.
bool is_packed_q4k(const Tensor& tensor);
bool should_use_fused_q4k(const Tensor& tensor, const Switches& switches);
bool narrows_to_f16(const Tensor& tensor, const Switches& switches);
bool has_column_layout(const Tensor& tensor, const Switches& switches);
bool is_w4a16_fused_eligible(const Tensor& tensor, const Switches& switches);
bool is_litert_fused_eligible(const Tensor& tensor, const Switches& switches);

}  // namespace tensorferry
