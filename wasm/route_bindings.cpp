// The routing switches, and the predicates that are answered from them.
#include <emscripten/bind.h>

#include "model_handle.h"
#include "route/route.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

struct Predicates {
  bool packed_q4k = false;
  bool use_fused_q4k = false;
  bool narrows_to_f16 = false;
  bool column_layout = false;
  bool w4a16_fused_eligible = false;
  bool litert_fused_eligible = false;
};

/// Of the handle's first tensor.
Predicates predicates(const ModelHandle& handle, const Switches& switches) {
  const Tensor& tensor = handle.tensors->front();
  return {is_packed_q4k(tensor),
          should_use_fused_q4k(tensor, switches),
          narrows_to_f16(tensor, switches),
          has_column_layout(tensor, switches),
          is_w4a16_fused_eligible(tensor, switches),
          is_litert_fused_eligible(tensor, switches)};
}

}  // namespace

EMSCRIPTEN_BINDINGS(route) {
  using emscripten::enum_;

  enum_<Role> roles("Role");
  for (const std::string_view name : kNames<Role>) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
    roles.value(name.data(), *from_name<Role>(name));
  }
  enum_<Layout>("Layout")
      .value("unstated", Layout::Unstated)
      .value("row", Layout::Row)
      .value("col", Layout::Column);
  enum_<Processor>("Processor")
      .value("auto", Processor::Auto)
      .value("gpu", Processor::Gpu)
      .value("cpu", Processor::Cpu);
  enum_<OutputChoice>("Output")
      .value("auto", OutputChoice::Auto)
      .value("raw", OutputChoice::Raw)
      .value("f32", OutputChoice::F32)
      .value("f16", OutputChoice::F16)
      .value("q8_0", OutputChoice::Q8_0)
      .value("q4_0", OutputChoice::Q4_0)
      .value("affine", OutputChoice::Affine);
  enum_<RouteFunction>("RouteFunction")
      .value("loadTensorToGPU", RouteFunction::None)
      .value("loadQ4KFused", RouteFunction::Q4KFused)
      .value("loadQ4KDequant", RouteFunction::Q4KDequant)
      .value("loadQ6K", RouteFunction::Q6K)
      .value("loadBF16", RouteFunction::BF16)
      .value("loadFloat", RouteFunction::Float)
      .value("loadW4A16Fused", RouteFunction::W4A16Fused)
      .value("loadW4A16Dequant", RouteFunction::W4A16Dequant)
      .value("loadLiteRTInt4Fused", RouteFunction::LiteRTInt4Fused);

  emscripten::value_object<Switches>("Switches")
      .field("routeFunction", &Switches::function)
      .field("decodeOn", &Switches::decode_on)
      .field("hasF16", &Switches::has_f16)
      .field("hasSubgroups", &Switches::has_subgroups)
      .field("fallbackAdapter", &Switches::fallback_adapter)
      .field("keepF32Weights", &Switches::keep_f32_weights)
      .field("allowF32UpcastNonMatmul", &Switches::widen_f16_non_matrices)
      .field("useFusedQ4K", &Switches::use_fused_q4k)
      .field("mixedQ4K", &Switches::mixed_q4k)
      .field("q4kLayout", &Switches::q4k_layout)
      .field("q4kFusedRoleBits", &Switches::q4k_fused_roles)
      .field("preferCpuDequant", &Switches::debug_prefers_cpu)
      .field("forceGpuDequant", &Switches::debug_forces_gpu)
      .field("failOnCpuDequantPath", &Switches::debug_fails_on_cpu);

  emscripten::value_object<Predicates>("Predicates")
      .field("isPackedQ4K", &Predicates::packed_q4k)
      .field("shouldUseFusedQ4K", &Predicates::use_fused_q4k)
      .field("narrowsToF16", &Predicates::narrows_to_f16)
      .field("hasColumnLayout", &Predicates::column_layout)
      .field("isW4A16FusedEligible", &Predicates::w4a16_fused_eligible)
      .field("isLiteRTFusedEligible", &Predicates::litert_fused_eligible);
  emscripten::function("predicates(tensors, switches)", predicates);
}

}  // namespace tensorferry
