// One tensor's plan: the buffers or arrays to fill, and the bounded steps that fill them.
#pragma once

#include "plan/route.h"

namespace tensorferry {

enum class Method : uint8_t {
  Copy,   ///< Stored bytes, unchanged.
  Swap,   ///< Stored bytes, turned little-endian.
  Adopt,  ///< The caller's filled GPU buffer is the result.
  DecodeOnCpu,
  DecodeOnGpu,
};

/// One GPU buffer or CPU array.
struct Output {
  [[nodiscard]] bool decodes() const { return method >= Method::DecodeOnCpu; }
  [[nodiscard]] uint32_t value_bytes() const { return form == Form::F16 ? 2 : 4; }
  /// What rows of the source come to: values if it decodes, and else stored bytes.
  [[nodiscard]] Range extent(Range rows) const;
  [[nodiscard]] uint64_t bytes_for(Range rows) const {
    return extent(rows).count * (decodes() ? value_bytes() : 1);
  }

  Method method = Method::Copy;
  Form form = Form::Raw;
  PackedMatrix source;
  uint64_t byte_length = 0;
};

/// `source` and `position`, the place in the output, count values if the output decodes, and else bytes.
/// Every step but the last of a range ends at a multiple of 4 bytes of the output.
struct Step {
  uint32_t output = 0;
  Range source;
  uint64_t position = 0;
};

struct Job {
  /// Plans a request, and writes the answer that js/load/bindings.ts describes. `in_hand` is null unless the
  /// bytes can be read now.
  static Result<Job> plan(Json request, const Config& config, const Inputs* in_hand, JsonWriter& answer);

  /// Adds the steps that bring `source` to `position` of the last output.
  void add_steps(Range source, uint64_t position);
  [[nodiscard]] std::vector<Need> needs(const Step& step) const;
  /// Lists each step's output and the bytes that must be fetched for it.
  void write_steps(JsonWriter& out) const;

  StoredTensor tensor;
  std::vector<Output> outputs;
  std::vector<Step> steps;
  bool input_on_gpu = false;
  std::optional<uint64_t> target_offset;  ///< Output 0 goes into the caller's buffer, from here.
};

}  // namespace tensorferry
