#include "gpu/batch.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tensorferry {
namespace {

constexpr uint64_t kBindingAlignment = 256;  // No device asks for more.
constexpr uint64_t kTaskBufferBytes = 256 * kBindingAlignment;
constexpr uint64_t kSmallestStaging = 64 * 1024;
constexpr uint64_t kUsualStaging = 4 * kMiB;
constexpr uint64_t kWorkgroupSize = 128;

}  // namespace

Batch::Batch(const Device& device)
    : device_(device),
      overflow_(device.create_buffer(4, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc,
                                     "tensorferry overflow")) {}

void Batch::reserve(uint64_t bytes) {
  if (tasks_.size() == kTaskBufferBytes) submit();
  if (staging_ && staged_bytes_ + bytes <= staging_bytes_) return;
  submit();
  // It starts small, for loads of one tensor, and grows while it keeps filling up.
  const uint64_t wanted =
      std::max(round_up(bytes, 4), std::clamp(4 * staging_bytes_, kSmallestStaging, kUsualStaging));
  if (wanted <= staging_bytes_) return;
  staging_ =
      device_.create_buffer(wanted, WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst, "tensorferry staging");
  staging_bytes_ = wanted;
}

uint32_t Batch::allocate(uint64_t bytes) {
  return static_cast<uint32_t>(std::exchange(staged_bytes_, staged_bytes_ + round_up(bytes, 4)));
}

void Batch::dispatch(const Dtype& dtype, Entry entry, Task task, uint64_t invocations, WGPUBuffer out,
                     Range out_bytes) {
  if (!task_buffer_) {
    task_buffer_ = device_.create_buffer(kTaskBufferBytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst,
                                         "tensorferry tasks");
  }
  if (!pass_) {
    encoder_ = device_.create_encoder();
    pass_.reset(wgpuCommandEncoderBeginComputePass(encoder_.get(), nullptr));
  }
  const uint64_t bound_from = round_down(out_bytes.first, kBindingAlignment);
  task.out_word = static_cast<uint32_t>(out_bytes.first - bound_from) / 4;
  const size_t task_offset = tasks_.size();
  tasks_.resize(task_offset + kBindingAlignment);
  store(&tasks_[task_offset], task);

  const auto pipeline = device_.pipeline({&dtype, entry, task.scales != Task::kAbsent});
  const Reference<WGPUBindGroupLayout> layout(wgpuComputePipelineGetBindGroupLayout(pipeline.get(), 0));
  const auto entries = std::to_array<WGPUBindGroupEntry>({
      {.binding = 0, .buffer = task_buffer_.get(), .offset = task_offset, .size = sizeof task},
      {.binding = 1, .buffer = staging(), .size = staging_bytes_},
      {.binding = 2, .buffer = out, .offset = bound_from, .size = round_up(out_bytes.end(), 4) - bound_from},
      {.binding = 3, .buffer = overflow_.get(), .size = 4},
  });
  const WGPUBindGroupDescriptor descriptor{
      .layout = layout.get(), .entryCount = entries.size(), .entries = entries.data()};
  const Reference<WGPUBindGroup> group(wgpuDeviceCreateBindGroup(device_.get(), &descriptor));
  wgpuComputePassEncoderSetPipeline(pass_.get(), pipeline.get());
  wgpuComputePassEncoderSetBindGroup(pass_.get(), 0, group.get(), 0, nullptr);
  wgpuComputePassEncoderDispatchWorkgroups(
      pass_.get(), static_cast<uint32_t>(divide_up(invocations, kWorkgroupSize)), 1, 1);
}

void Batch::submit() {
  staged_bytes_ = 0;  // The queue orders later writes to the staging buffer after this submit.
  if (!pass_) return;
  device_.write(task_buffer_.get(), 0, tasks_);
  tasks_.clear();
  wgpuComputePassEncoderEnd(pass_.get());
  device_.submit(encoder_.get());
  pass_.reset();
  encoder_.reset();
}

OwnedBuffer Batch::read_overflow() {
  submit();
  OwnedBuffer readable =
      device_.create_buffer(4, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, "tensorferry status");
  // Even with nothing to report: Dawn frees destroyed buffers only after a submit.
  device_.copy(overflow_.get(), 0, readable.get(), 0, 4);
  return readable;
}

}  // namespace tensorferry
