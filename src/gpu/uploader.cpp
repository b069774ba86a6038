#include "gpu/uploader.h"

#include "wgsl/codebook.h"

namespace tensorferry {

class Uploader::PlaceWriter final : public ByteWriter {
 public:
  PlaceWriter(Uploader& uploader, Place place) : uploader_(uploader), place_(place) {}

  void write(uint64_t offset, Bytes bytes) override {
    uploader_.write({place_.buffer, place_.offset + offset, place_.has_neighbours}, bytes);
  }

 private:
  Uploader& uploader_;
  Place place_;
};

OwnedBuffer& Uploader::buffer(const Job& job, uint32_t job_index, uint32_t output) {
  if (buffers_.size() <= job_index) buffers_.resize(job_index + 1);
  buffers_[job_index].resize(job.outputs.size());
  OwnedBuffer& buffer = buffers_[job_index][output];
  if (!buffer) {
    // An empty tensor gets one word, because an empty buffer cannot be bound.
    buffer = device_.create_buffer(
        std::max<uint64_t>(round_up(job.outputs[output].byte_length, 4), 4),
        WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst, job.tensor.name.c_str());
  }
  return buffer;
}

OwnedBuffer Uploader::take(const Job& job, uint32_t job_index, uint32_t output) {
  if (job.outputs[output].method == Method::Adopt || (output == 0 && job.target_offset)) return nullptr;
  return std::move(buffer(job, job_index, output));
}

void Uploader::write(Place place, Bytes bytes) {
  const size_t whole = bytes.size() - bytes.size() % 4;
  device_.write(place.buffer, place.offset, bytes.first(whole));
  if (whole == bytes.size()) return;
  Task task{.count = static_cast<uint32_t>(bytes.size() - whole)};
  std::memcpy(&task.tail, &bytes[whole], task.count);
  if (place.has_neighbours) {
    batch_.reserve(0);
    batch_.dispatch(*find_dtype("F32"), Entry::Tail, task, 1, place.buffer, {place.offset + whole, 4});
  } else {
    device_.write(place.buffer, place.offset + whole, bytes_of(std::span(&task.tail, 1)));
  }
}

void Uploader::upload(Place place, const UploadableInputs& inputs, uint32_t input, Range bytes) {
  const uint64_t whole = round_down(bytes.count, 4);
  if (whole > 0) inputs.upload(input, {bytes.first, whole}, device_.queue(), place.buffer, place.offset);
  if (whole == bytes.count) return;
  std::array<uint8_t, 4> tail{};
  inputs.read(input, {bytes.first + whole, bytes.count - whole}, tail.data());
  place.offset += whole;
  write(place, std::span(tail).first(bytes.count - whole));
}

Status Uploader::run(const Job& job, uint32_t job_index, const Step& step, const UploadableInputs& inputs,
                     Converter& converter) {
  const Output& output = job.outputs[step.output];
  Place out = step.output == 0 && job.target_offset ? Place{target_.get(), *job.target_offset, true}
                                                    : Place{buffer(job, job_index, step.output).get()};
  if (output.method == Method::DecodeOnGpu) return dispatch(job, job_index, step, out, inputs, converter);
  if (output.method != Method::Copy) {
    PlaceWriter writer(*this, out);
    return converter.convert(job, step, inputs, writer);
  }
  out.offset += step.position;
  upload(out, inputs, output.source.input, step.source);
  return {};
}

uint32_t Uploader::stage_codes(const Job& job, Range bytes, const UploadableInputs& inputs) {
  if (!job.input_on_gpu) {
    const uint32_t at = batch_.allocate(bytes.count);
    upload({batch_.staging(), at}, inputs, 0, bytes);
    return at;
  }
  const uint64_t from = round_down(bytes.first, 4);
  const uint32_t at = batch_.allocate(bytes.end() - from);
  device_.copy(input_.get(), from, batch_.staging(), at, round_up(bytes.end(), 4) - from);
  return at + bytes.first % 4;
}

Status Uploader::dispatch(const Job& job, uint32_t job_index, const Step& step, Place out,
                          const UploadableInputs& inputs, Converter& converter) {
  const StoredTensor& tensor = job.tensor;
  const PackedMatrix& codes = tensor.codes;
  const Output& output = job.outputs[step.output];
  const Range values = step.source;
  const Range bytes = codes.bytes_of(values);
  TF_TRY(grid, converter.read_grid(tensor, values, inputs));

  Task task{.count = static_cast<uint32_t>(values.count),
            .flags = output.form == Form::F16 ? Task::kToF16 : 0,
            .job = job_index};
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
    if (tensor.scaling->stands_for_f16) task.flags |= Task::kThroughF16;
    if (grid->column_groups.empty() && (tensor.scaling->uniform() || grid->block_columns % 8 == 0)) {
      task.flags |= Task::kEightShareACell;
    }
  }
  uint64_t staged_bytes = bytes.count + 8;
  for (const auto& [index, table] : tables) staged_bytes += table.size();
  batch_.reserve(staged_bytes);
  for (const auto& [index, table] : tables) {
    if (table.empty()) continue;
    *index = batch_.allocate(table.size()) / 4;
    device_.write(batch_.staging(), *index * 4, table);
  }

  task.codes = stage_codes(job, bytes, inputs);
  if (tensor.has_rows()) {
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

  const Range out_bytes{out.offset + step.position * output.value_bytes(),
                        values.count * output.value_bytes()};
  const bool aligned = (task.count | task.columns | task.first_column | (flat ? task.skip : 0)) % 8 == 0 &&
                       out_bytes.first % 16 == 0;
  batch_.dispatch(*codes.dtype, aligned ? Entry::Aligned : Entry::Ragged, task,
                  aligned ? values.count / 8 : divide_up(out_bytes.count, 4), out.buffer, out_bytes);
  return {};
}

}  // namespace tensorferry
