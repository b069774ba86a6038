// Runs a job on the CPU, through a scratch area that stays in the cache.
#pragma once

#include <array>
#include <map>

#include "affine/transcoder.h"
#include "codec/value_sink.h"
#include "core/bytes.h"
#include "load/load.h"

namespace tensorferry {

/// Takes the bytes of a load's outputs: each byte once, in any order and at any alignment.
class OutputWriter {
 public:
  virtual ~OutputWriter() = default;
  virtual void write(uint32_t output, uint64_t offset, Bytes bytes) = 0;
  /// Writes `bytes` as lines of `width`, each `stride` after the last. All three sizes are whole words.
  virtual void write_lines(uint32_t output, uint64_t offset, Bytes bytes, size_t width, uint64_t stride);
};

class Converter {
 public:
  /// For every method but Copy and Adopt.
  Status convert(const Job& job, const Inputs& inputs, OutputWriter& writer);
  Status scan(const Job& job, const Inputs& inputs, ValueSink& sink);
  /// The companions of the rows that a range of values touches. The grid lasts until the next call.
  Result<const ScaleGrid*> read_grid(const Storage& storage, Range range, const Inputs& inputs);

 private:
  static constexpr size_t kSliceValues = 16384;

  /// The bytes that the first of some fused tensors gave, and how many others are yet to be held to them.
  struct Expected {
    std::vector<uint8_t> bytes;
    size_t others = 0;
  };

  /// Leaves a slice of a step in `values_`, once read_grid() has been called for the step.
  Status decode(const Storage& storage, Range step, Range slice, const Inputs& inputs);
  /// The first `count` of `values_`, as that type.
  Result<Bytes> encode(const Dtype& type, size_t count);
  Status compare(const Job& job);
  Status transcode(const Job& job, const Inputs& inputs, OutputWriter& writer);

  std::vector<uint8_t> stored_;
  ScaleGrid grid_;
  AffineTranscoder transcoder_;
  std::map<std::pair<uint32_t, uint64_t>, Expected> expected_;  ///< By output and position.
  alignas(16) std::array<float, kSliceValues> values_;
  alignas(16) std::array<uint8_t, kSliceValues * 2> encoded_;  ///< Room for any form but f32.
};

}  // namespace tensorferry
