#include "load/converter.h"

#include "encode/encoder.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

Range slice_of(Range range, uint64_t done, uint64_t length) {
  return {range.first + done, std::min(length, range.count - done)};
}

void write(const Job& job, uint64_t position, Bytes bytes, OutputWriter& writer) {
  job.for_each_piece(position, bytes.size(), [&](uint32_t output, uint64_t offset, Range part) {
    writer.write(output, offset, bytes.subspan(part.first, part.count));
  });
}

/// `first_row` is the row of the form at which the tile's own first row goes.
void write_tile(const Job& job, uint32_t form, uint64_t first_row, const AffineTile& tile, uint64_t row_bytes,
                OutputWriter& writer) {
  const size_t width = tile.bytes_in_row.count;
  for (uint64_t done = 0; done < tile.rows.count && width > 0;) {
    const Piece piece =
        job.plan.piece_at(form, {}, {(first_row + done) * row_bytes, (tile.rows.count - done) * row_bytes});
    const uint64_t rows = piece.bytes.count / row_bytes;
    const uint32_t output = job.first_output + piece.output;
    const Bytes bytes = Bytes(tile.bytes).subspan(done * width, rows * width);
    if (width == row_bytes) {
      writer.write(output, piece.bytes.first, bytes);
    } else {
      writer.write_lines(output, piece.bytes.first + tile.bytes_in_row.first, bytes, width, row_bytes);
    }
    done += rows;
  }
}

}  // namespace

void OutputWriter::write_lines(uint32_t output, uint64_t offset, Bytes bytes, size_t width, uint64_t stride) {
  for (size_t at = 0; at < bytes.size(); at += width, offset += stride)
    write(output, offset, bytes.subspan(at, width));
}

Result<const ScaleGrid*> Converter::read_grid(const Storage& storage, Range range, const Inputs& inputs) {
  if (!storage.scaling) return nullptr;
  TF_CHECK(storage.scaling->read_grid(inputs, storage.rows_of(range), stored_, grid_));
  return &grid_;
}

Status Converter::decode(const Storage& storage, Range step, Range slice, const Inputs& inputs) {
  storage.codes.decode(inputs, slice, stored_, values_.data());
  if (!storage.scaling) return {};
  if (storage.has_rows()) {
    const uint64_t top = storage.rows_of(step).first;
    for_each_row(slice, storage.codes.columns, [&](uint64_t row, size_t column, size_t count, size_t done) {
      grid_.apply(row - top, column, count, &values_[done]);
    });
  } else {
    grid_.apply(0, 0, slice.count, values_.data());
  }
  if (!storage.scaling->stands_for_f16) return {};
  const Dtype& f16 = *find_dtype("F16");
  TF_TRY(halves, encode(f16, slice.count));
  f16.decode(halves.data(), 0, slice.count, values_.data());
  return {};
}

Result<Bytes> Converter::encode(const Dtype& type, size_t count) {
  if (type.name == "F32") return bytes_of(std::span(values_).first(count));
  if (!find_encoder(type)->encode(values_.data(), count, encoded_.data())) return cannot_store_as(type);
  return Bytes(encoded_).first(type.covering_bytes(count));
}

Status Converter::compare(const Job& job) {
  const Form& form = job.plan.forms[job.feed().form];
  const auto [entry, is_first] =
      expected_.try_emplace({job.first_output + form.first_output, job.step.position});
  Expected& expected = entry->second;
  if (is_first) {
    expected = {stored_, job.plan.members.size() - 1};
    return {};
  }
  if (expected.bytes != stored_) {
    return fail(
        ErrorCode::InvalidArgument,
        {"its `", name_of(*form.companion), "` differs from that of a tensor with which it is fused, and ",
         "the weight can have only one. Choose an `output` that decodes it."});
  }
  if (--expected.others == 0) expected_.erase(entry);
  return {};
}

Status Converter::transcode(const Job& job, const Inputs& inputs, OutputWriter& writer) {
  const Storage& storage = job.storage();
  const AffineLayout layout = *AffineLayout::of(storage);
  const uint64_t columns = storage.codes.columns;
  const Range values = job.step.source;
  TF_CHECK(transcoder_.transcode(storage, layout, {values.first / columns, values.count / columns}, inputs));
  const uint64_t first_row = job.step.position / layout.row_bytes(AffinePart::Codes);
  // The plan has its forms in this order.
  for (const AffinePart part : {AffinePart::Codes, AffinePart::Scales, AffinePart::Biases})
    write_tile(job, static_cast<uint32_t>(part), first_row, transcoder_.tile(part), layout.row_bytes(part),
               writer);
  return {};
}

Status Converter::convert(const Job& job, const Inputs& inputs, OutputWriter& writer) {
  const Feed& feed = job.feed();
  const Step& step = job.step;
  if (feed.method == Method::Transcode) return transcode(job, inputs, writer);
  if (!feed.decodes()) {
    stored_.resize(step.source.count);
    inputs.read(feed.source.input, step.source, stored_.data());
    if (feed.method == Method::Compare) return compare(job);
    feed.source.dtype->swap_byte_order(stored_);
    write(job, step.position, stored_, writer);
    return {};
  }
  TF_CHECK(read_grid(job.storage(), step.source, inputs));
  for (uint64_t done = 0; done < step.source.count; done += kSliceValues) {
    const Range slice = slice_of(step.source, done, kSliceValues);
    TF_CHECK(decode(job.storage(), step.source, slice, inputs));
    TF_TRY(bytes, encode(job.type(), slice.count));
    write(job, step.position + job.type().covering_bytes(done), bytes, writer);
  }
  return {};
}

Status Converter::scan(const Job& job, const Inputs& inputs, ValueSink& sink) {
  const Storage& storage = job.storage();
  const Dtype& type = *storage.codes.dtype;
  const Range source = job.step.source;
  const uint64_t position = job.step.position / sizeof(float);
  const bool wider_than_f32 = type.kind == DtypeKind::Exact && type.block_bytes >= 4;
  std::vector<double> wide;
  TF_CHECK(read_grid(storage, source, inputs));
  for (uint64_t done = 0; done < source.count; done += kSliceValues) {
    const Range slice = slice_of(source, done, kSliceValues);
    if (wider_than_f32) {
      storage.codes.fetch(inputs, slice, stored_);
      wide.resize(slice.count);
      for (size_t i = 0; i < wide.size(); ++i) wide[i] = type.to_double(&stored_[i * type.block_bytes]);
      sink.take(position + done, wide);
    } else {
      TF_CHECK(decode(storage, source, slice, inputs));
      sink.take(position + done, std::span<const float>(values_).first(slice.count));
    }
  }
  return {};
}

}  // namespace tensorferry
