// Runs a step on the CPU, through a scratch area that stays in the cache.
#pragma once

#include <array>

#include "codec/value_sink.h"
#include "core/bytes.h"
#include "plan/job.h"

namespace tensorferry {

/// Takes an output's bytes, a slice at a time. Only the last slice of a range may end inside a 32-bit word.
class ByteWriter {
 public:
  virtual ~ByteWriter() = default;
  virtual void write(uint64_t offset, Bytes bytes) = 0;
};

class Converter {
 public:
  /// For the methods Swap and DecodeOnCpu.
  Status convert(const Job& job, const Step& step, const Inputs& inputs, ByteWriter& writer);
  Status scan(const Job& job, const Step& step, const Inputs& inputs, ValueSink& sink);
  /// The companions of the rows that the range touches. The grid lasts until the next call.
  Result<const ScaleGrid*> read_grid(const StoredTensor& tensor, Range range, const Inputs& inputs);

 private:
  static constexpr size_t kSliceValues = 16384;

  /// Leaves a slice of a step in `values_`, once read_grid() has been called for the step.
  Status decode(const StoredTensor& tensor, Range step, Range slice, const Inputs& inputs);

  std::vector<uint8_t> stored_;
  ScaleGrid grid_;
  alignas(16) std::array<float, kSliceValues> values_;
  alignas(16) std::array<uint16_t, kSliceValues> halves_;
};

Failure f16_overflow();

}  // namespace tensorferry
