#include "gpu/uploader.h"

namespace tensorferry {

Reference<WGPUBuffer> Uploader::gpu_input() const {
  return Reference<WGPUBuffer>(load_.config().input_on_gpu ? lend_(0) : nullptr);
}

void Uploader::copy(const Job& job, const UploadableInputs& inputs) {
  const uint32_t input = job.feed().source.input;
  const Range source = job.step.source;
  job.for_each_piece(job.step.position, source.count, [&](uint32_t output, uint64_t offset, Range part) {
    const Place& place = load_.placement().places[output];
    const Buffer& buffer = load_.placement().buffers[place.buffer];
    const auto through_heap = [&](uint64_t skip, uint64_t count) {
      if (count == 0) return;
      scratch_.resize(count);
      inputs.read(input, {source.first + part.first + skip, count}, scratch_.data());
      writer_.write(output, offset + skip, scratch_);
    };
    const auto directly = [&](uint64_t skip, uint64_t count) {
      inputs.upload_to_lent(input, {source.first + part.first + skip, count}, device_.queue(), place.buffer,
                            place.offset + offset + skip);
    };

    if (input == 0 && load_.config().input_on_gpu) {
      device_.copy(gpu_input().get(), source.first + part.first, writer_.buffer(place.buffer),
                   place.offset + offset, part.count);
    } else if (!buffer.is_callers && buffer.size == padded_size(part.count) && part.count == place.size) {
      directly(0, part.count);  // It is all that its buffer holds.
    } else if (part.count < BufferWriter::kSmallBytes) {
      through_heap(0, part.count);
    } else {
      const uint64_t head = round_up(offset, 4) - offset;
      const uint64_t words = round_down(part.count - head, 4);
      through_heap(0, head);
      directly(head, words);
      through_heap(head + words, part.count - head - words);
    }
  });
}

Result<uint64_t> Uploader::run(uint32_t step, const Job& job, const UploadableInputs& inputs,
                               Converter& converter) {
  const Feed& feed = job.feed();
  const Range source = job.step.source;
  if (feed.method == Method::Copy) {
    copy(job, inputs);
    return source.count;
  }
  if (const auto output = shader_output(load_, job); output && shaders_work) {
    TF_TRY(grid, converter.read_grid(job.storage(), source, inputs));
    dispatch({.storage = job.storage(),
              .values = source,
              .grid = grid,
              .to_f16 = job.type().name == "F16",
              .step = step,
              .stored = gpu_input().get(),
              .out = writer_.buffer(output->buffer),
              .out_offset = output->offset},
             inputs, device_, batch_);
    return feed.source.bytes_of(source).count;
  }
  TF_CHECK(converter.convert(job, inputs, writer_));
  return feed.decodes() ? job.type().covering_bytes(source.count) : source.count;
}

void Uploader::submit() {
  writer_.flush();
  batch_.submit();
}

}  // namespace tensorferry
