// Gathers many dispatches, with their staged bytes, into one submit.
#pragma once

#include <vector>

#include "core/sizes.h"
#include "gpu/device.h"
#include "gpu/task.h"

namespace tensorferry {

class Batch {
 public:
  explicit Batch(const Device& device);

  /// Makes room for one dispatch that stages this many bytes, submitting earlier ones if need be.
  void reserve(uint64_t bytes);
  /// The offset in staging() of that many reserved bytes, rounded up to 4.
  uint32_t allocate(uint64_t bytes);
  [[nodiscard]] WGPUBuffer staging() const { return staging_.get(); }
  /// Runs `invocations` of an entry point over `out_bytes` of `out`, which start at a multiple of 4.
  void dispatch(const Dtype& dtype, Entry entry, Task task, uint64_t invocations, WGPUBuffer out,
                Range out_bytes);
  void submit();

  /// A mappable word: one more than the index of a job whose values overflowed f16, or 0.
  OwnedBuffer read_overflow();

 private:
  const Device& device_;
  OwnedBuffer staging_;
  uint64_t staging_bytes_ = 0;
  uint64_t staged_bytes_ = 0;
  OwnedBuffer task_buffer_;
  std::vector<uint8_t> tasks_;
  OwnedBuffer overflow_;
  Reference<WGPUCommandEncoder> encoder_;
  Reference<WGPUComputePassEncoder> pass_;
};

}  // namespace tensorferry
