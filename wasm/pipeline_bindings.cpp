// What js/gpu/pipelines.ts calls.
#include <emscripten/bind.h>

#include "gpu/dispatch.h"
#include "marshal.h"
#include "wgsl/decoder_source.h"

// Defined in host.js.
extern "C" void tf_adopt_pipeline(emscripten::EM_VAL device, uint32_t key, emscripten::EM_VAL pipeline);

namespace tensorferry {
namespace {

struct KernelInfo {
  std::string dtype, code, entry_point;
};

Doubles kernels_of(const Load& load) {
  const std::vector<uint32_t> keys = kernel_keys(load);
  return Doubles(std::vector<double>(keys.begin(), keys.end()));
}

KernelInfo describe_kernel(uint32_t key) {
  const ShaderKernel kernel = ShaderKernel::with_key(key);
  return {std::string(kernel.dtype->name), kernel_source(*kernel.dtype, kernel.scaled), kernel.entry_name()};
}

void keep_pipeline(const emscripten::val& device, uint32_t key, const emscripten::val& pipeline) {
  tf_adopt_pipeline(device.as_handle(), key, pipeline.as_handle());
}

}  // namespace

EMSCRIPTEN_BINDINGS(pipelines) {
  emscripten::value_object<KernelInfo>("KernelInfo")
      .field("dtype", &KernelInfo::dtype)
      .field("code", &KernelInfo::code)
      .field("entryPoint", &KernelInfo::entry_point);
  emscripten::function("kernelsOf(load)", kernels_of);
  emscripten::function("describeKernel(key)", describe_kernel);
  emscripten::function("keepPipeline(device, key, pipeline)", keep_pipeline);
}

}  // namespace tensorferry
