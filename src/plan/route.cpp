#include "plan/route.h"

#include <cmath>

#include "core/role.h"
#include "core/text.h"

namespace tensorferry {
namespace {

bool is_fusable_q4k(const Location& location, const Config& config) {
  const std::string_view role = location.role();
  return config.has_subgroups && is_matrix_role(role) && role != "embedding" && !is_packed_q4k(location);
}

bool suits_fused_int4(const Location& location, const Config& config) {
  return config.has_f16 && location.shape.size() == 2 && is_one_of(location.role(), {"matmul", "lm_head"});
}

Route fused(const char* reason) { return {.form = Form::Raw, .reason = reason, .fused = true}; }

Route dense(const Location& location, const Config& config) {
  const Form form = dense_form(location, config);
  return {.form = form,
          .reason = form == Form::F16 ? "keepF32Weights is false, so this matrix is narrowed to f16"
                                      : "decoded to f32, which holds every value"};
}

Route q4k_route(const Location& location, const Config& config) {
  const uint64_t dense_bytes =
      *element_count(location.shape) * (dense_form(location, config) == Form::F16 ? 2 : 4);
  if (dense_bytes > config.max_binding_bytes && location.size <= config.max_binding_bytes &&
      is_fusable_q4k(location, config) && !config.keep_f32_weights) {
    Route route = fused("kept as Q4_K, because decoded it would pass maxStorageBufferBindingSize");
    route.warn = true;
    return route;
  }
  if (config.q4k_mode == "mixed") {
    Route route = dense(location, config);
    route.also_raw = should_use_fused_q4k(location, config) && config.q4k_layout == "row";
    if (route.also_raw) route.reason = "mixed mode delivers it both decoded and as Q4_K";
    return route;
  }
  if (std::ranges::contains(config.q4k_fused_roles, location.role()) && !is_packed_q4k(location)) {
    return fused("its role is in q4kFusedRoles");
  }
  return should_use_fused_q4k(location, config) ? fused("useFusedQ4K keeps it as Q4_K")
                                                : dense(location, config);
}

Route float_route(const Location& location, const Config& config) {
  if (location.is("F32")) return {.form = Form::F32, .reason = "F32 stays f32"};
  if (is_matrix_role(location.role())) {
    if (!config.has_f16)
      return {.form = Form::F32, .reason = "widened to f32, because the device lacks shader-f16"};
  } else if (config.widen_f16_non_matrices) {
    return {.form = Form::F32,
            .reason = "allowF32UpcastNonMatmul widens it to f32, at twice the size",
            .warn = true};
  }
  return {.form = Form::F16, .reason = "F16 stays f16"};
}

Result<Route> forced_route(const Location& location, const Config& config, std::string_view function) {
  const auto only_if = [&](bool suits, const char* needed, Route route) -> Result<Route> {
    if (suits) return route;
    return fail(ErrorCode::InvalidArgument,
                {function, " needs ", needed, ". loadTensorToGPU picks the route for any tensor."});
  };
  const Route as_asked = fused("kept as stored, as asked");
  if (function == "loadQ4KFused") return only_if(location.is("Q4_K"), "Q4_K", as_asked);
  if (function == "loadW4A16Fused") {
    return only_if(is_w4a16_fused_eligible(location, config), "isW4A16FusedEligible to hold", as_asked);
  }
  if (function == "loadLiteRTInt4Fused") {
    return only_if(is_litert_fused_eligible(location, config), "isLiteRTAffineInt4FusedEligible to hold",
                   as_asked);
  }
  if (function == "loadFloat") {
    return only_if(location.is("F32") || location.is("F16"), "F32 or F16", float_route(location, config));
  }
  const char* dtype = function == "loadQ4KDequant" ? "Q4_K"
                      : function == "loadQ6K"      ? "Q6_K"
                      : function == "loadBF16"     ? "BF16"
                                                   : "W4A16";
  return only_if(location.is(dtype), dtype, dense(location, config));
}

}  // namespace

bool is_packed_q4k(const Location& location) {
  if (location.shape.size() < 2 || !location.size) return false;
  const uint64_t blocks = row_count(location.shape) * divide_up(column_count(location.shape), 256);
  return *location.size < blocks * 144;
}

bool should_use_fused_q4k(const Location& location, const Config& config) {
  return config.use_fused_q4k && is_fusable_q4k(location, config);
}

Form dense_form(const Location& location, const Config& config) {
  return config.has_f16 && !config.keep_f32_weights && is_matrix_role(location.role()) ? Form::F16
                                                                                       : Form::F32;
}

bool has_column_layout(const Location& location, const Config& config) {
  if (is_one_of(location.json["layout"].text(), {"row", "column"})) return location.stored_transposed();
  return config.q4k_layout == "col" && is_matrix_role(location.role());
}

bool is_w4a16_fused_eligible(const Location& location, const Config& config) {
  return location.is("W4A16") && suits_fused_int4(location, config) &&
         equals_ignoring_case(location.storage()["packing"].text(), "w4a16") &&
         location.declared_companion("scales") && location.declared_companion("shape");
}

bool is_litert_fused_eligible(const Location& location, const Config& config) {
  const Json transform = location.transform();
  // With an odd row length, every other row would start in the middle of a byte.
  return transform["kind"].text() == "affine_dequant" && location.is("F16") &&
         suits_fused_int4(location, config) && column_count(location.shape) % 2 == 0 &&
         transform["scheme"].text() == "per_tensor_affine" &&
         equals_ignoring_case(transform["sourceDtype"].text(), "INT4") &&
         equals_ignoring_case(transform["targetDtype"].text(), "F16") &&
         is_one_of(to_lower(transform["storageEncoding"].text()), {"signed", "offset_binary"}) &&
         std::abs(transform["scale"].number().value_or(0) - 0.0625) <= 0x1p-52 &&
         transform["zeroPoint"].number() == 0;
}

Result<Route> choose_gpu_route(const Location& location, const Config& config, std::string_view output,
                               std::string_view forced) {
  if (!forced.empty()) return forced_route(location, config, forced);
  if (output == "raw") return Route{.form = Form::Raw, .reason = "kept as stored, as asked"};
  const DtypeKind kind = location.dtype->kind;
  const bool explicit_float = output == "f32" || output == "f16";
  if ((kind == DtypeKind::Exact && !location.has_companions) ||
      (kind == DtypeKind::RawOnly && !explicit_float)) {
    return Route{.form = Form::Raw, .reason = "kept as stored, because f32 cannot hold its values"};
  }
  if (explicit_float)
    return Route{.form = output == "f32" ? Form::F32 : Form::F16, .reason = "the output asked for"};
  if (is_litert_fused_eligible(location, config)) return fused("LiteRT INT4 that a fused kernel can read");
  if (is_w4a16_fused_eligible(location, config)) return fused("W4A16 that a fused kernel can read");
  if (location.is("Q4_K")) return q4k_route(location, config);
  // Scaled halves need not fit f16, unless a source transform says that they stand for it.
  const bool holds_halves = location.is("F16") && (!location.has_companions || location.transform());
  return holds_halves || location.is("F32") ? float_route(location, config) : dense(location, config);
}

Result<bool> decodes_on_cpu(const Location& location, const Config& config, Form form) {
  if (location.is("Q4_K") && config.debug_forces_gpu) return false;
  if (location.is("Q4_K") && config.debug_prefers_cpu && form == Form::F32) {
    if (!config.debug_fails_on_cpu) return true;
    return fail(ErrorCode::InvalidArgument,
                {"it would be decoded on the CPU, which failOnCpuDequantPath forbids."});
  }
  return config.decode_on == "cpu" || (config.decode_on != "gpu" && config.fallback_adapter);
}

}  // namespace tensorferry
