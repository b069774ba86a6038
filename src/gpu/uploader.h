// Runs the steps of a load whose outputs are in GPU buffers.
#pragma once

#include "gpu/dispatch.h"
#include "gpu/writer.h"

namespace tensorferry {

class Uploader {
 public:
  /// Takes over the reference to the device.
  Uploader(const Load& load, WGPUDevice device, BufferLender lend)
      : load_(load), device_(device), batch_(device_), writer_(load, device_, batch_, lend), lend_(lend) {}

  /// Returns how many bytes it gave to the queue.
  Result<uint64_t> run(uint32_t step, const Job& job, const UploadableInputs& inputs, Converter& converter);
  /// Gives the queue all that steps have gathered.
  void submit();
  /// A mappable word: one more than the number of a step whose values overflowed f16, or 0.
  OwnedBuffer read_overflow() { return batch_.read_overflow(); }

  bool shaders_work = true;  ///< If not, the CPU decodes in their place.

 private:
  void copy(const Job& job, const UploadableInputs& inputs);
  /// The caller's buffer that holds the stored bytes; null if they are in arrays.
  [[nodiscard]] Reference<WGPUBuffer> gpu_input() const;

  const Load& load_;
  Device device_;
  Batch batch_;
  BufferWriter writer_;
  BufferLender lend_;
  std::vector<uint8_t> scratch_;
};

}  // namespace tensorferry
