#include "route/switches.h"

#include "core/text.h"
#include "tensor/role.h"

namespace tensorferry {
namespace {

bool has_type(const Tensor& tensor, std::string_view name) { return tensor.dtype->name == name; }

bool is_fusable_q4k(const Tensor& tensor, const Switches& switches) {
  return switches.has_subgroups && is_matrix_role(tensor.role) && tensor.role != Role::Embedding &&
         !is_packed_q4k(tensor);
}

bool suits_fused_int4(const Tensor& tensor, const Switches& switches) {
  return switches.has_f16 && tensor.shape.size() == 2 &&
         (tensor.role == Role::Matmul || tensor.role == Role::LmHead);
}

Route fused(const char* reason) { return {.reason = reason, .for_fused_kernel = true}; }

Route dense(const Tensor& tensor, const Switches& switches) {
  return narrows_to_f16(tensor, switches)
             ? Route::to("F16", "keepF32Weights is false, so this matrix is narrowed to f16")
             : Route::to("F32", "decoded to f32, which holds every value");
}

Route with_warning(Route route) {
  route.warn = true;
  return route;
}

Route q4k_route(const Tensor& tensor, const Switches& switches, uint64_t max_binding_bytes) {
  const uint64_t dense_bytes = tensor.elements() * (narrows_to_f16(tensor, switches) ? 2 : 4);
  const uint64_t stored_bytes = tensor.size.value_or(tensor.dtype->covering_bytes(tensor.elements()));
  if (dense_bytes > max_binding_bytes && stored_bytes <= max_binding_bytes &&
      is_fusable_q4k(tensor, switches) && !switches.keep_f32_weights)
    return with_warning(fused("kept as Q4_K, because decoded it would pass maxStorageBufferBindingSize"));
  if (switches.mixed_q4k) {
    Route route = dense(tensor, switches);
    route.request.also_stored = should_use_fused_q4k(tensor, switches) && switches.q4k_layout == Layout::Row;
    if (route.request.also_stored) route.reason = "mixed mode delivers it both decoded and as Q4_K";
    return route;
  }
  const bool role_is_fused = (switches.q4k_fused_roles >> static_cast<uint32_t>(tensor.role) & 1U) != 0;
  if (role_is_fused && !is_packed_q4k(tensor)) return fused("its role is in q4kFusedRoles");
  return should_use_fused_q4k(tensor, switches) ? fused("useFusedQ4K keeps it as Q4_K")
                                                : dense(tensor, switches);
}

Route float_route(const Tensor& tensor, const Switches& switches) {
  if (has_type(tensor, "F32")) return Route::to("F32", "F32 stays f32");
  if (is_matrix_role(tensor.role)) {
    if (!switches.has_f16) return Route::to("F32", "widened to f32, because the device lacks shader-f16");
  } else if (switches.widen_f16_non_matrices) {
    return with_warning(Route::to("F32", "allowF32UpcastNonMatmul widens it to f32, at twice the size"));
  }
  return Route::to("F16", "F16 stays f16");
}

}  // namespace

bool is_packed_q4k(const Tensor& tensor) {
  if (tensor.shape.size() < 2 || !tensor.size) return false;
  const uint64_t blocks = row_count(tensor.shape) * divide_up(column_count(tensor.shape), 256);
  return *tensor.size < blocks * 144;
}

bool should_use_fused_q4k(const Tensor& tensor, const Switches& switches) {
  return switches.use_fused_q4k && is_fusable_q4k(tensor, switches);
}

bool narrows_to_f16(const Tensor& tensor, const Switches& switches) {
  return switches.has_f16 && !switches.keep_f32_weights && is_matrix_role(tensor.role);
}

bool has_column_layout(const Tensor& tensor, const Switches& switches) {
  if (tensor.layout != Layout::Unstated) return tensor.layout == Layout::Column;
  return switches.q4k_layout == Layout::Column && is_matrix_role(tensor.role);
}

bool is_by_columns(const Tensor& tensor, const Switches& switches) {
  return has_type(tensor, "Q4_K") ? has_column_layout(tensor, switches) : tensor.layout == Layout::Column;
}

bool is_w4a16_fused_eligible(const Tensor& tensor, const Switches& switches) {
  return has_type(tensor, "W4A16") && suits_fused_int4(tensor, switches) &&
         equals_ignoring_case(tensor.extra().packing, "w4a16") && tensor.companion(CompanionRole::Scales) &&
         tensor.companion(CompanionRole::Shape);
}

bool is_litert_fused_eligible(const Tensor& tensor, const Switches& switches) {
  const auto& transform = tensor.extra().transform;
  // With an odd row length, every other row would start in the middle of a byte.
  return transform && !transform->per_row && suits_fused_int4(tensor, switches) &&
         column_count(tensor.shape) % 2 == 0 && transform->integers->name == "INT4" &&
         transform->encoding != SourceTransform::Encoding::Unstated && transform->scale == 0.0625F &&
         transform->zero_point == 0;
}

Route automatic_route(const Tensor& tensor, const Switches& switches, uint64_t max_binding_bytes) {
  if (is_litert_fused_eligible(tensor, switches)) return fused("LiteRT INT4 that a fused kernel can read");
  if (is_w4a16_fused_eligible(tensor, switches)) return fused("W4A16 that a fused kernel can read");
  const bool is_scaled = !tensor.extra().companions.empty();
  if (has_type(tensor, "Q4_K") && !is_scaled) return q4k_route(tensor, switches, max_binding_bytes);
  // Scaled halves need not fit f16, unless a source transform says that they stand for it.
  const bool holds_halves = has_type(tensor, "F16") && (!is_scaled || tensor.extra().transform);
  return holds_halves || has_type(tensor, "F32") ? float_route(tensor, switches) : dense(tensor, switches);
}

Result<Route> route_for_function(const Tensor& tensor, const Switches& switches) {
  const auto only_if = [](bool suits, const char* needed, Route route) -> Result<Route> {
    if (suits) return route;
    return fail(ErrorCode::InvalidArgument,
                {"this function needs ", needed, ". loadTensorToGPU picks the route for any tensor."});
  };
  const auto decoded = [&](const char* type) {
    return only_if(has_type(tensor, type), type, dense(tensor, switches));
  };
  const Route as_asked = fused("kept as stored, as asked");
  switch (switches.function) {
    case RouteFunction::Q4KFused: return only_if(has_type(tensor, "Q4_K"), "Q4_K", as_asked);
    case RouteFunction::W4A16Fused:
      return only_if(is_w4a16_fused_eligible(tensor, switches), "isW4A16FusedEligible to hold", as_asked);
    case RouteFunction::LiteRTInt4Fused:
      return only_if(is_litert_fused_eligible(tensor, switches), "isLiteRTAffineInt4FusedEligible to hold",
                     as_asked);
    case RouteFunction::Q4KDequant: return decoded("Q4_K");
    case RouteFunction::Q6K: return decoded("Q6_K");
    case RouteFunction::BF16: return decoded("BF16");
    case RouteFunction::W4A16Dequant: return decoded("W4A16");
    default:
      return only_if(has_type(tensor, "F32") || has_type(tensor, "F16"), "F32 or F16",
                     float_route(tensor, switches));
  }
}

Result<Processor> choose_processor(const Tensor& tensor, const Dtype* form, const Switches& switches) {
  if (has_type(tensor, "Q4_K") && switches.debug_forces_gpu) return Processor::Gpu;
  if (has_type(tensor, "Q4_K") && switches.debug_prefers_cpu && form != nullptr && form->name == "F32") {
    if (!switches.debug_fails_on_cpu) return Processor::Cpu;
    return fail(ErrorCode::InvalidArgument,
                {"it would be decoded on the CPU, which failOnCpuDequantPath forbids."});
  }
  return switches.decode_on == Processor::Auto && switches.fallback_adapter ? Processor::Cpu
                                                                            : switches.decode_on;
}

}  // namespace tensorferry
