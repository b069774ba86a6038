#include "gpu/writer.h"

namespace tensorferry {
namespace {

constexpr size_t kMostHeldBytes = 256 * 1024;
/// What one dispatch binds of an output. That is within any binding limit, and under 65,535 workgroups.
constexpr uint64_t kMostScatteredSpan = 16 * kMiB;

}  // namespace

WGPUBuffer BufferWriter::buffer(uint32_t number) {
  if (number != current_number_) {
    flush();
    current_.reset(lend_(number));
    current_number_ = number;
  }
  return current_.get();
}

void BufferWriter::flush() {
  device_.write(current_.get(), held_offset_, held_);
  held_.clear();
}

void BufferWriter::write(uint32_t output, uint64_t offset, Bytes bytes) {
  const size_t head = std::min<uint64_t>(round_up(offset, 4) - offset, bytes.size());
  const size_t words = round_down(bytes.size() - head, 4);
  if (head > 0) write_in_word(output, offset, bytes.first(head));
  if (words > 0) write_words(load_.placement().places[output], offset + head, bytes.subspan(head, words));
  if (head + words < bytes.size()) write_in_word(output, offset + head + words, bytes.subspan(head + words));
}

void BufferWriter::write_lines(uint32_t output, uint64_t offset, Bytes bytes, size_t width, uint64_t stride) {
  const Place& place = load_.placement().places[output];
  if (width >= kSmallBytes || !load_.placement().buffers[place.buffer].bindable) {
    OutputWriter::write_lines(output, offset, bytes, width, stride);
    return;
  }
  const uint64_t lines_at_once = std::max<uint64_t>(kMostScatteredSpan / stride, 1);
  for (uint64_t line = 0; line * width < bytes.size(); line += lines_at_once) {
    const uint64_t lines = std::min<uint64_t>(lines_at_once, bytes.size() / width - line);
    const Bytes staged = bytes.subspan(line * width, lines * width);
    batch_.reserve(staged.size());
    const Task task{.count = static_cast<uint32_t>(staged.size() / 4),
                    .codes = batch_.allocate(staged.size()),
                    .row_bytes = static_cast<uint32_t>(stride),
                    .columns = static_cast<uint32_t>(width / 4)};
    device_.write(batch_.staging(), task.codes, staged);
    batch_.dispatch(*find_dtype("F32"), Entry::Lines, task, task.count, buffer(place.buffer),
                    {place.offset + offset + line * stride, (lines - 1) * stride + width});
  }
}

void BufferWriter::write_in_word(uint32_t output, uint64_t offset, Bytes bytes) {
  const Place& place = load_.placement().places[output];
  const uint64_t word_offset = round_down(offset, 4);
  const auto entry = seams_.try_emplace({output, word_offset}).first;
  std::ranges::copy(bytes, &entry->second.bytes[offset % 4]);
  entry->second.filled += bytes.size();
  const Seam seam = entry->second;
  if (seam.filled < std::min<uint64_t>(4, place.size - word_offset)) return;
  seams_.erase(entry);

  if (seam.filled == 4 || !load_.placement().buffers[place.buffer].is_callers) {
    write_words(place, word_offset, seam.bytes);
    return;
  }
  // The rest of the word is the caller's, and only a shader can leave it alone.
  batch_.reserve(0);
  batch_.dispatch(*find_dtype("F32"), Entry::Tail,
                  {.count = static_cast<uint32_t>(seam.filled), .tail = load<uint32_t>(seam.bytes.data())}, 1,
                  buffer(place.buffer), {place.offset + word_offset, 4});
}

void BufferWriter::write_words(const Place& place, uint64_t offset, Bytes bytes) {
  WGPUBuffer to = buffer(place.buffer);
  const uint64_t at = place.offset + offset;
  if (bytes.size() >= kSmallBytes) {
    device_.write(to, at, bytes);
    return;
  }
  const bool follows = at == held_offset_ + held_.size() || at == padded_end_;
  if (!follows || held_.size() >= kMostHeldBytes) flush();
  if (held_.empty()) held_offset_ = at;
  held_.resize(at - held_offset_);
  held_.insert(held_.end(), bytes.begin(), bytes.end());

  const bool padding_follows =
      offset + bytes.size() >= place.size && !load_.placement().buffers[place.buffer].is_callers;
  padded_end_ = round_up(at + bytes.size(), padding_follows ? load_.config().binding_alignment : 1);
}

}  // namespace tensorferry
