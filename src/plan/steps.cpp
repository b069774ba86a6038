// Cuts forms into outputs and feeds into steps, and says what each step reads and where it writes.
#include <algorithm>
#include <tuple>

#include "plan/stages.h"

namespace tensorferry {
namespace {

/// These bound the memory and the time of a step, and keep a dispatch far below 65,535 workgroups.
constexpr uint64_t kStepInputBytes = 2 * kMiB;
constexpr uint64_t kGpuStepValues = 4 * kMiB;
constexpr uint64_t kCpuStepValues = kMiB;
constexpr uint64_t kStepRows = 64 * 1024;
constexpr uint64_t kStepCells = 256 * 1024;
constexpr uint64_t kLargestBlock = 256;

uint64_t step_length(const Storage& storage, const Feed& feed) {
  const PackedMatrix& source = feed.source;
  if (feed.method == Method::Swap) return round_down(kStepInputBytes, 4 * source.dtype->block_bytes);
  if (!feed.decodes()) return kStepInputBytes;
  const double values_a_byte =
      static_cast<double>(source.elements()) / static_cast<double>(*source.byte_size());
  uint64_t values = std::min(static_cast<uint64_t>(values_a_byte * kStepInputBytes),
                             feed.method == Method::DecodeOnGpu ? kGpuStepValues : kCpuStepValues);
  if (storage.scaling && storage.has_rows()) {
    const uint64_t cell_values =
        storage.scaling->block_columns * std::min(storage.scaling->block_rows, kStepRows);
    values = std::min({values, kStepRows * source.columns, kStepCells * cell_values});
  }
  return std::max(round_down(values, kLargestBlock), kLargestBlock);
}

/// One output for the form, or under `split` as many as the limits call for. Placement refuses an output that
/// is still too large.
void add_outputs(Plan& plan, uint32_t index, const Config& config) {
  Form& form = plan.forms[index];
  const PackedMatrix& matrix = form.matrix;
  const bool adopted = std::ranges::any_of(
      plan.feeds, [index](const Feed& feed) { return feed.form == index && feed.method == Method::Adopt; });
  uint64_t part_rows = matrix.rows;
  if (config.split && !adopted && form.bytes() > config.output_limit()) {
    const uint64_t unit = matrix.row_unit();
    const uint64_t rows_that_fit = config.output_limit() / matrix.bytes_of_rows({0, unit}).count * unit;
    if (rows_that_fit > 0) part_rows = rows_that_fit;
  }
  form.first_output = static_cast<uint32_t>(plan.outputs.size());
  uint64_t done = 0;
  do {
    const Range rows{done, std::min(part_rows, matrix.rows - done)};
    plan.outputs.push_back({.form = index, .rows = rows, .bytes = matrix.bytes_of_rows(rows)});
    ++form.output_count;
    done = rows.end();
  } while (done < matrix.rows);
}

/// A shader writes whole words, end to end. So the CPU decodes a form in which two runs may share a word, or
/// whose tensors are interleaved.
void keep_shaders_to_whole_words(Plan& plan) {
  for (Feed& feed : plan.feeds) {
    const PackedMatrix& matrix = plan.forms[feed.form].matrix;
    const auto splits_words = [&](const Storage& member) {
      return matrix.dtype->covering_bytes(member.codes.columns) % 4 != 0;
    };
    const bool has_joints = plan.members.size() > 1 || feed.runs.size() > 1;
    if (feed.method == Method::DecodeOnGpu && has_joints &&
        (feed.interleaving.bytes != 0 || std::ranges::any_of(plan.members, splits_words)))
      feed.method = Method::DecodeOnCpu;
  }
}

/// Steps of whole rows. Those of a weight that is turned on its side each write to all of its rows.
void add_transcoding_steps(Plan& plan, uint32_t index) {
  const Feed& feed = plan.feeds[index];
  const Storage& storage = plan.members[feed.member];
  const AffineLayout layout = *AffineLayout::of(storage);
  const uint64_t columns = feed.source.columns;
  const uint64_t unit = layout.transposes ? AffineLayout::kBandRows : 1;
  const uint64_t length = std::max(round_down(step_length(storage, feed) / columns, unit), unit) * columns;
  uint64_t position = feed.position;
  for (const Range run : feed.runs) {
    for (uint64_t first = run.first; first < run.end(); first += length) {
      const uint64_t count = std::min(length, run.end() - first);
      plan.steps.push_back({.feed = index, .source = {first, count}, .position = position});
      if (!layout.transposes) position += count / columns * layout.row_bytes(AffinePart::Codes);
    }
  }
}

void add_steps(Plan& plan, uint32_t index) {
  const Feed& feed = plan.feeds[index];
  if (feed.method == Method::Adopt || feed.source.elements() == 0) return;
  if (feed.method == Method::Transcode) return add_transcoding_steps(plan, index);
  const Dtype& type = *plan.forms[feed.form].matrix.dtype;
  const uint64_t length = step_length(plan.members[feed.member], feed);
  uint64_t position = feed.position;
  for (const Range run : feed.runs) {
    for (uint64_t first = run.first; first < run.end();) {
      uint64_t count = std::min(length, run.end() - first);
      uint64_t bytes = feed.decodes() ? type.covering_bytes(count) : count;
      if (feed.method == Method::DecodeOnGpu) {  // A dispatch writes to one output.
        bytes = plan.piece_at(feed.form, {}, {position, bytes}).bytes.count;
        count = bytes / type.block_bytes;
      }
      plan.steps.push_back({.feed = index, .source = {first, count}, .position = position});
      first += count;
      position += bytes;
    }
  }
}

/// Only shaders and copies of whole words can read a GPUBuffer.
bool can_read_gpu_input(const Plan& plan, const Step& step) {
  const Feed& feed = plan.feeds[step.feed];
  if (feed.source.input != 0 || feed.method == Method::DecodeOnGpu) return true;
  if (feed.method != Method::Copy) return false;
  const bool row_ends_are_words = std::ranges::all_of(plan.outputs, [&](const Output& output) {
    return output.form != feed.form || output.bytes.count % 4 == 0;
  });
  return row_ends_are_words && (step.source.first | step.source.count) % 4 == 0;
}

/// Steps may share bytes, such as scales or repeated rows. Each byte counts for one of them.
void count_new_bytes(Plan& plan, const Config& config) {
  struct Read {
    uint64_t input = 0;  ///< Told apart across members.
    Range bytes;
    Step* step = nullptr;
  };
  std::vector<Read> reads;
  for (Step& step : plan.steps) {
    const uint64_t member = plan.feeds[step.feed].member;
    for (const auto& [input, bytes] : plan.needs(step)) {
      if (input != 0 || !config.input_on_gpu) reads.push_back({member << 32 | input, bytes, &step});
    }
  }
  std::ranges::sort(reads, {},
                    [](const Read& read) { return std::tie(read.input, read.bytes.first, read.step); });
  uint64_t counted_to = 0;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (i > 0 && reads[i].input != reads[i - 1].input) counted_to = 0;
    const uint64_t from = std::max(counted_to, reads[i].bytes.first);
    counted_to = std::max(from, reads[i].bytes.end());
    reads[i].step->new_bytes += static_cast<uint32_t>(counted_to - from);
    plan.fetch_bytes += counted_to - from;
  }
}

}  // namespace

Status cut(Plan& plan, const Config& config) {
  keep_shaders_to_whole_words(plan);
  for (uint32_t form = 0; form < plan.forms.size(); ++form) add_outputs(plan, form, config);
  for (uint32_t feed = 0; feed < plan.feeds.size(); ++feed) add_steps(plan, feed);
  if (config.input_on_gpu && !std::ranges::all_of(plan.steps, [&plan](const Step& step) {
        return can_read_gpu_input(plan, step);
      })) {
    return fail(ErrorCode::InvalidArgument, {"bytes in a GPUBuffer cannot be quantized, made affine, or cut "
                                             "inside a 32-bit word. Pass them as an array."});
  }
  count_new_bytes(plan, config);
  return {};
}

std::vector<Need> Plan::needs(const Step& step) const {
  const Feed& feed = feeds[step.feed];
  return feed.decodes() ? members[feed.member].needs(step.source)
                        : std::vector<Need>{{feed.source.input, step.source}};
}

Piece Plan::piece_at(uint32_t form, const Interleaving& interleaving, Range bytes) const {
  if (const uint64_t width = interleaving.bytes; width != 0) {
    const uint64_t column = bytes.first % width;
    bytes = {bytes.first / width * interleaving.line_bytes + interleaving.offset + column,
             std::min(bytes.count, width - column)};
  }
  // All of a form's outputs but the last have the same size.
  const uint32_t first = forms[form].first_output;
  const uint32_t index = first + static_cast<uint32_t>(bytes.first / outputs[first].bytes.count);
  const Range output = outputs[index].bytes;
  return {index, {bytes.first - output.first, std::min(bytes.count, output.end() - bytes.first)}};
}

}  // namespace tensorferry
