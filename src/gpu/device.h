// The caller's device. wasm/shim/device.cpp implements it, since descriptors differ among versions of
// webgpu.h.
#pragma once

#include <webgpu/webgpu.h>

#include <memory>

#include "core/bytes.h"
#include "gpu/kernel.h"

namespace tensorferry {

struct Release {
  void operator()(WGPUDevice handle) const { wgpuDeviceRelease(handle); }
  void operator()(WGPUQueue handle) const { wgpuQueueRelease(handle); }
  void operator()(WGPUBuffer handle) const { wgpuBufferRelease(handle); }
  void operator()(WGPUShaderModule handle) const { wgpuShaderModuleRelease(handle); }
  void operator()(WGPUComputePipeline handle) const { wgpuComputePipelineRelease(handle); }
  void operator()(WGPUBindGroupLayout handle) const { wgpuBindGroupLayoutRelease(handle); }
  void operator()(WGPUBindGroup handle) const { wgpuBindGroupRelease(handle); }
  void operator()(WGPUCommandEncoder handle) const { wgpuCommandEncoderRelease(handle); }
  void operator()(WGPUComputePassEncoder handle) const { wgpuComputePassEncoderRelease(handle); }
  void operator()(WGPUCommandBuffer handle) const { wgpuCommandBufferRelease(handle); }
};

struct Destroy {
  void operator()(WGPUBuffer buffer) const {
    wgpuBufferDestroy(buffer);
    wgpuBufferRelease(buffer);
  }
};

/// A reference to an object that may outlive it.
template <class Handle>
using Reference = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// A buffer whose memory is freed with it, unless it is handed over first.
using OwnedBuffer = std::unique_ptr<std::remove_pointer_t<WGPUBuffer>, Destroy>;

class Device {
 public:
  /// Takes over the reference.
  explicit Device(WGPUDevice device);

  [[nodiscard]] WGPUDevice get() const { return device_.get(); }
  [[nodiscard]] WGPUQueue queue() const { return queue_.get(); }

  [[nodiscard]] OwnedBuffer create_buffer(uint64_t size, uint32_t usage, const char* label) const;
  /// The offset and the length are multiples of 4.
  void write(WGPUBuffer buffer, uint64_t offset, Bytes bytes) const;
  void copy(WGPUBuffer from, uint64_t from_offset, WGPUBuffer to, uint64_t to_offset, uint64_t size) const;
  [[nodiscard]] Reference<WGPUCommandEncoder> create_encoder() const;
  void submit(WGPUCommandEncoder encoder) const;
  /// Kept as long as the device lives. js/gpu/pipelines.ts compiles those that decode ahead of their use.
  [[nodiscard]] Reference<WGPUComputePipeline> pipeline(const ShaderKernel& kernel) const;

 private:
  Reference<WGPUDevice> device_;
  Reference<WGPUQueue> queue_;
};

}  // namespace tensorferry
