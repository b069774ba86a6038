// Runs steps whose outputs are GPU buffers.
#pragma once

#include "gpu/batch.h"
#include "load/converter.h"

namespace tensorferry {

/// Inputs that can go to a buffer without passing through the heap.
class UploadableInputs : public Inputs {
 public:
  /// The offset and the length are multiples of 4.
  virtual void upload(uint32_t input, Range bytes, WGPUQueue queue, WGPUBuffer buffer,
                      uint64_t offset) const = 0;
};

class Uploader {
 public:
  /// Takes over the references. `input` and `target` are the caller's buffers, or null.
  Uploader(WGPUDevice device, WGPUBuffer input, WGPUBuffer target)
      : device_(device), batch_(device_), input_(input), target_(target) {}

  Status run(const Job& job, uint32_t job_index, const Step& step, const UploadableInputs& inputs,
             Converter& converter);
  /// Gives up an output's buffer. Null where the output is one of the caller's buffers.
  OwnedBuffer take(const Job& job, uint32_t job_index, uint32_t output);
  Batch& batch() { return batch_; }

 private:
  /// Where an output, or part of the staging buffer, starts.
  struct Place {
    WGPUBuffer buffer = nullptr;
    uint64_t offset = 0;
    bool has_neighbours = false;  ///< The bytes after its end are not ours to overwrite.
  };
  class PlaceWriter;

  /// The output's own buffer, which is made when it is first needed.
  OwnedBuffer& buffer(const Job& job, uint32_t job_index, uint32_t output);
  void write(Place place, Bytes bytes);
  void upload(Place place, const UploadableInputs& inputs, uint32_t input, Range bytes);
  /// Returns the staging address that the byte at `bytes.first` gets.
  uint32_t stage_codes(const Job& job, Range bytes, const UploadableInputs& inputs);
  Status dispatch(const Job& job, uint32_t job_index, const Step& step, Place out,
                  const UploadableInputs& inputs, Converter& converter);

  Device device_;
  Batch batch_;
  Reference<WGPUBuffer> input_;
  Reference<WGPUBuffer> target_;
  std::vector<std::vector<OwnedBuffer>> buffers_;  ///< By job, then by output.
};

}  // namespace tensorferry
