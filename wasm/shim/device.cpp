// Device, in the terms of this Emscripten's webgpu.h. Nothing outside this folder depends on its version.
#include "gpu/device.h"

#include "wgsl/decoder_source.h"

extern "C" {
// Defined in host.js. The cache is JavaScript's, because only there can it be dropped with its device.
WGPUComputePipeline tf_find_pipeline(WGPUDevice device, uint32_t key);
void tf_keep_pipeline(WGPUDevice device, uint32_t key, WGPUComputePipeline pipeline);
}

namespace tensorferry {

Device::Device(WGPUDevice device) : device_(device), queue_(wgpuDeviceGetQueue(device)) {
  wgpuQueueRelease(queue());  // Releasing the device would not release its own reference to the queue.
}

OwnedBuffer Device::create_buffer(uint64_t size, uint32_t usage, const char* label) const {
  const WGPUBufferDescriptor descriptor{.label = label, .usage = usage, .size = size};
  return OwnedBuffer(wgpuDeviceCreateBuffer(get(), &descriptor));
}

void Device::write(WGPUBuffer buffer, uint64_t offset, Bytes bytes) const {
  if (!bytes.empty()) wgpuQueueWriteBuffer(queue(), buffer, offset, bytes.data(), bytes.size());
}

void Device::copy(WGPUBuffer from, uint64_t from_offset, WGPUBuffer to, uint64_t to_offset,
                  uint64_t size) const {
  const auto encoder = create_encoder();
  wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), from, from_offset, to, to_offset, size);
  submit(encoder.get());
}

Reference<WGPUCommandEncoder> Device::create_encoder() const {
  return Reference<WGPUCommandEncoder>(wgpuDeviceCreateCommandEncoder(get(), nullptr));
}

void Device::submit(WGPUCommandEncoder encoder) const {
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
  wgpuQueueSubmit(queue(), 1, &commands);
  wgpuCommandBufferRelease(commands);
}

Reference<WGPUComputePipeline> Device::pipeline(const ShaderKernel& kernel) const {
  Reference<WGPUComputePipeline> pipeline(tf_find_pipeline(get(), kernel.key()));
  if (pipeline) return pipeline;

  const std::string code = kernel_source(*kernel.dtype, kernel.scaled);
  const WGPUShaderModuleWGSLDescriptor wgsl{.chain = {.sType = WGPUSType_ShaderModuleWGSLDescriptor},
                                            .code = code.c_str()};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &wgsl.chain,
                                                     .label = "tensorferry decoder"};
  const Reference<WGPUShaderModule> module(wgpuDeviceCreateShaderModule(get(), &module_descriptor));
  const WGPUComputePipelineDescriptor descriptor{
      .compute = {.module = module.get(), .entryPoint = kernel.entry_name()}};
  pipeline.reset(wgpuDeviceCreateComputePipeline(get(), &descriptor));
  tf_keep_pipeline(get(), kernel.key(), pipeline.get());
  return pipeline;
}

}  // namespace tensorferry
