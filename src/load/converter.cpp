#include "load/converter.h"

#include "core/half.h"

namespace tensorferry {
namespace {

Range slice_of(Range range, uint64_t done, uint64_t length) {
  return {range.first + done, std::min(length, range.count - done)};
}

}  // namespace

Failure f16_overflow() {
  return fail(ErrorCode::F16Overflow,
              {"a finite value is too large for f16, whose limit is 65504. Load it as f32."});
}

Result<const ScaleGrid*> Converter::read_grid(const StoredTensor& tensor, Range range, const Inputs& inputs) {
  if (!tensor.scaling) return nullptr;
  TF_CHECK(tensor.scaling->read_grid(inputs, tensor.rows_of(range), stored_, grid_));
  return &grid_;
}

Status Converter::decode(const StoredTensor& tensor, Range step, Range slice, const Inputs& inputs) {
  tensor.codes.decode(inputs, slice, stored_, values_.data());
  if (!tensor.scaling) return {};
  if (tensor.has_rows()) {
    const uint64_t top = tensor.rows_of(step).first;
    for_each_row(slice, tensor.codes.columns, [&](uint64_t row, size_t column, size_t count, size_t done) {
      grid_.apply(row - top, column, count, &values_[done]);
    });
  } else {
    grid_.apply(0, 0, slice.count, values_.data());
  }
  if (!tensor.scaling->stands_for_f16) return {};
  if (!narrow_to_f16(values_.data(), slice.count, halves_.data())) return f16_overflow();
  find_dtype("F16")->decode(reinterpret_cast<const uint8_t*>(halves_.data()), 0, slice.count, values_.data());
  return {};
}

Status Converter::convert(const Job& job, const Step& step, const Inputs& inputs, ByteWriter& writer) {
  const Output& output = job.outputs[step.output];
  if (output.method == Method::Swap) {
    stored_.resize(step.source.count);
    inputs.read(output.source.input, step.source, stored_.data());
    output.source.dtype->swap_byte_order(stored_);
    writer.write(step.position, stored_);
    return {};
  }
  TF_CHECK(read_grid(job.tensor, step.source, inputs));
  for (uint64_t done = 0; done < step.source.count; done += kSliceValues) {
    const Range slice = slice_of(step.source, done, kSliceValues);
    TF_CHECK(decode(job.tensor, step.source, slice, inputs));
    const bool narrow = output.form == Form::F16;
    if (narrow && !narrow_to_f16(values_.data(), slice.count, halves_.data())) return f16_overflow();
    writer.write((step.position + done) * output.value_bytes(),
                 narrow ? bytes_of(std::span(halves_).first(slice.count))
                        : bytes_of(std::span(values_).first(slice.count)));
  }
  return {};
}

Status Converter::scan(const Job& job, const Step& step, const Inputs& inputs, ValueSink& sink) {
  const PackedMatrix& codes = job.tensor.codes;
  const bool wider_than_f32 = codes.dtype->kind == DtypeKind::Exact && codes.dtype->block_bytes >= 4;
  std::vector<double> wide;
  TF_CHECK(read_grid(job.tensor, step.source, inputs));
  for (uint64_t done = 0; done < step.source.count; done += kSliceValues) {
    const Range slice = slice_of(step.source, done, kSliceValues);
    if (wider_than_f32) {
      codes.fetch(inputs, slice, stored_);
      wide.resize(slice.count);
      for (size_t i = 0; i < wide.size(); ++i)
        wide[i] = codes.dtype->to_double(&stored_[i * codes.dtype->block_bytes]);
      sink.take(step.position + done, wide);
    } else {
      TF_CHECK(decode(job.tensor, step.source, slice, inputs));
      sink.take(step.position + done, std::span<const float>(values_).first(slice.count));
    }
  }
  return {};
}

}  // namespace tensorferry
