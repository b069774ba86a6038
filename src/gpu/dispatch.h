// Decodes some of a tensor's values with a shader: stages their bytes and scales, and fills in a Task.
#pragma once

#include "gpu/batch.h"
#include "load/load.h"

namespace tensorferry {

/// Inputs that can go to a buffer without passing through the heap.
class UploadableInputs : public Inputs {
 public:
  /// The offset is a multiple of 4. Zeros fill the last word.
  virtual void upload(uint32_t input, Range bytes, WGPUQueue queue, WGPUBuffer buffer,
                      uint64_t offset) const = 0;
  /// The same for a buffer of the load's Placement, which is quicker than asking for a reference to it.
  virtual void upload_to_lent(uint32_t input, Range bytes, WGPUQueue queue, uint32_t buffer,
                              uint64_t offset) const = 0;
};

struct Decoding {
  const Storage& storage;
  Range values;
  const ScaleGrid* grid = nullptr;  ///< Of the rows that the values touch. Null without a Scaling.
  bool to_f16 = false;
  uint32_t step = 0;            ///< Reported if a value overflows f16.
  WGPUBuffer stored = nullptr;  ///< The tensor's own bytes, where they are on the GPU already.
  WGPUBuffer out = nullptr;
  uint64_t out_offset = 0;  ///< A multiple of 4.
};

/// A place in one of a load's buffers.
struct ShaderOutput {
  uint32_t buffer = 0;
  uint64_t offset = 0;
};

/// Where a shader writes a job's values. Absent if the job is not for a shader.
std::optional<ShaderOutput> shader_output(const Load& load, const Job& job);

/// The key of each ShaderKernel that decodes a step of the load.
std::vector<uint32_t> kernel_keys(const Load& load);

void dispatch(const Decoding& decoding, const UploadableInputs& inputs, const Device& device, Batch& batch);

}  // namespace tensorferry
