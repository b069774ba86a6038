#include "gpu/dispatch.h"

#include <algorithm>

#include "wgsl/codebook.h"

namespace tensorferry {
namespace {

/// Returns the staging address that the byte at `bytes.first` gets.
uint32_t stage_codes(const Decoding& decoding, Range bytes, const UploadableInputs& inputs,
                     const Device& device, Batch& batch) {
  if (decoding.stored == nullptr) {
    const uint32_t at = batch.allocate(bytes.count);
    inputs.upload(0, bytes, device.queue(), batch.staging(), at);
    return at;
  }
  const uint64_t from = round_down(bytes.first, 4);
  const uint32_t at = batch.allocate(bytes.end() - from);
  device.copy(decoding.stored, from, batch.staging(), at, round_up(bytes.end(), 4) - from);
  return at + bytes.first % 4;
}

/// The faster entry point needs the values, their rows and their output all to come in whole eights.
Entry entry_for(const Storage& storage, Range values, uint64_t out_offset) {
  const uint64_t columns = storage.has_rows() ? storage.codes.columns : 0;
  // Values are counted from the start of their block, which for a single element is that element.
  const uint64_t start = columns != 0 ? values.first : values.first % storage.codes.dtype->block_size;
  return (values.count | columns | start) % 8 == 0 && out_offset % 16 == 0 ? Entry::Aligned : Entry::Ragged;
}

}  // namespace

std::optional<ShaderOutput> shader_output(const Load& load, const Job& job) {
  if (job.feed().method != Method::DecodeOnGpu) return std::nullopt;
  const auto piece = job.plan.piece_at(job.feed().form, {}, {job.step.position, 1});
  const Place& place = load.placement().places[job.first_output + piece.output];
  if (!load.config().input_on_gpu && !load.placement().buffers[place.buffer].bindable) return std::nullopt;
  return ShaderOutput{place.buffer, place.offset + piece.bytes.first};
}

std::vector<uint32_t> kernel_keys(const Load& load) {
  std::vector<uint32_t> keys;
  for (uint32_t step = 0; step < load.step_count(); ++step) {
    const Job job = load.job(step);
    const auto output = shader_output(load, job);
    if (!output) continue;
    const Storage& storage = job.storage();
    const ShaderKernel kernel{storage.codes.dtype, entry_for(storage, job.step.source, output->offset),
                              storage.scaling != nullptr};
    if (!std::ranges::contains(keys, kernel.key())) keys.push_back(kernel.key());
  }
  return keys;
}

void dispatch(const Decoding& decoding, const UploadableInputs& inputs, const Device& device, Batch& batch) {
  const Storage& storage = decoding.storage;
  const PackedMatrix& codes = storage.codes;
  const ScaleGrid* grid = decoding.grid;
  const Range values = decoding.values;
  const Range bytes = codes.bytes_of(values);

  Task task{.count = static_cast<uint32_t>(values.count),
            .flags = decoding.to_f16 ? Task::kToF16 : 0,
            .job = decoding.step};
  std::vector<std::pair<uint32_t*, Bytes>> tables{{&task.codebook, codebook_words(*codes.dtype)}};
  if (grid != nullptr) {
    tables.insert(tables.end(), {{&task.scales, bytes_of(std::span(grid->scales))},
                                 {&task.zeros, bytes_of(std::span(grid->zeros))},
                                 {&task.biases, bytes_of(std::span(grid->biases))},
                                 {&task.row_cells, bytes_of(std::span(grid->row_cells))},
                                 {&task.row_factors, bytes_of(std::span(grid->row_factors))},
                                 {&task.column_groups, bytes_of(std::span(grid->column_groups))}});
    task.block_columns = grid->block_columns;
    task.zero = grid->zero;
    task.factor = grid->factor;
    if (storage.scaling->stands_for_f16) task.flags |= Task::kThroughF16;
    if (grid->column_groups.empty() && (storage.scaling->uniform() || grid->block_columns % 8 == 0)) {
      task.flags |= Task::kEightShareACell;
    }
  }
  uint64_t staged_bytes = bytes.count + 8;
  for (const auto& [index, table] : tables) staged_bytes += table.size();
  batch.reserve(staged_bytes);
  for (const auto& [index, table] : tables) {
    if (table.empty()) continue;
    *index = batch.allocate(table.size()) / 4;
    device.write(batch.staging(), *index * 4, table);
  }

  task.codes = stage_codes(decoding, bytes, inputs, device, batch);
  if (storage.has_rows()) {
    task.columns = static_cast<uint32_t>(codes.columns);
    task.first_column = static_cast<uint32_t>(values.first % codes.columns);
  }
  const bool flat = codes.order == PackedMatrix::Order::Flat;
  if (flat) {
    task.skip = values.first % codes.dtype->block_size;
  } else {
    const uint64_t row = values.first / codes.columns;
    task.codes -= static_cast<uint32_t>(bytes.first - codes.row_offset(row));
    task.row_bytes = static_cast<uint32_t>(codes.row_bytes);
    task.skip = static_cast<uint32_t>(row % codes.row_unit());
    if (codes.order == PackedMatrix::Order::DownRows) task.flags |= Task::kDownRows;
  }

  const Range out_bytes{decoding.out_offset, values.count * (decoding.to_f16 ? 2 : 4)};
  const Entry entry = entry_for(storage, values, decoding.out_offset);
  const uint64_t invocations = entry == Entry::Aligned ? values.count / 8 : divide_up(out_bytes.count, 4);
  batch.dispatch(*codes.dtype, entry, task, invocations, decoding.out, out_bytes);
}

}  // namespace tensorferry
