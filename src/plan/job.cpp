// Cuts outputs into steps.
#include "plan/job.h"

#include <algorithm>

namespace tensorferry {
namespace {

/// These bound the memory and the time of a step, and keep a dispatch far below 65,535 workgroups.
constexpr uint64_t kStepInputBytes = 2 * kMiB;
constexpr uint64_t kGpuStepValues = 4 * kMiB;
constexpr uint64_t kCpuStepValues = kMiB;
constexpr uint64_t kStepRows = 64 * 1024;
constexpr uint64_t kStepCells = 256 * 1024;
constexpr uint64_t kLargestBlock = 256;

uint64_t step_length(const StoredTensor& tensor, const Output& output) {
  const PackedMatrix& source = output.source;
  if (output.method == Method::Copy) return kStepInputBytes;
  if (output.method == Method::Swap) return round_down(kStepInputBytes, 4 * source.dtype->block_bytes);
  const double values_a_byte =
      static_cast<double>(source.elements()) / static_cast<double>(*source.byte_size());
  uint64_t values = std::min(static_cast<uint64_t>(values_a_byte * kStepInputBytes),
                             output.method == Method::DecodeOnGpu ? kGpuStepValues : kCpuStepValues);
  if (tensor.scaling && tensor.has_rows()) {
    const uint64_t cell_values =
        tensor.scaling->block_columns * std::min(tensor.scaling->block_rows, kStepRows);
    values = std::min({values, kStepRows * source.columns, kStepCells * cell_values});
  }
  return std::max(round_down(values, kLargestBlock), kLargestBlock);
}

}  // namespace

Range Output::extent(Range rows) const {
  return decodes() ? Range{rows.first * source.columns, rows.count * source.columns}
                   : source.bytes_of_rows(rows);
}

void Job::add_steps(Range source, uint64_t position) {
  if (source.count == 0 || outputs.back().method == Method::Adopt) return;
  const uint64_t length = step_length(tensor, outputs.back());
  for (uint64_t done = 0; done < source.count; done += length) {
    steps.push_back({.output = static_cast<uint32_t>(outputs.size() - 1),
                     .source = {source.first + done, std::min(length, source.count - done)},
                     .position = position + done});
  }
}

std::vector<Need> Job::needs(const Step& step) const {
  const Output& output = outputs[step.output];
  return output.decodes() ? tensor.needs(step.source) : std::vector<Need>{{output.source.input, step.source}};
}

void Job::write_steps(JsonWriter& out) const {
  out.begin_array();
  for (const Step& step : steps) {
    out.begin_array().size(step.output);
    for (const auto& [input, bytes] : needs(step)) {
      if (input != 0 || !input_on_gpu) out.sizes(std::array<uint64_t, 3>{input, bytes.first, bytes.count});
    }
    out.end_array();
  }
  out.end_array();
}

}  // namespace tensorferry
