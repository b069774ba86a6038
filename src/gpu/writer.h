// Writes any bytes of a load's outputs, although a queue writes only whole 32-bit words and is slow to call.
#pragma once

#include <map>

#include "gpu/batch.h"
#include "load/converter.h"

namespace tensorferry {

/// A reference to the GPU buffer that JavaScript has for a number of the Placement.
using BufferLender = WGPUBuffer (*)(uint32_t buffer);

class BufferWriter final : public OutputWriter {
 public:
  /// A write of fewer bytes is worth joining to its neighbours.
  static constexpr size_t kSmallBytes = 32 * 1024;

  BufferWriter(const Load& load, const Device& device, Batch& batch, BufferLender lend)
      : load_(load), device_(device), batch_(batch), lend_(lend) {}

  void write(uint32_t output, uint64_t offset, Bytes bytes) override;
  void write_lines(uint32_t output, uint64_t offset, Bytes bytes, size_t width, uint64_t stride) override;
  /// Queues the small writes that are being held.
  void flush();
  /// Valid until another buffer is asked for or written.
  WGPUBuffer buffer(uint32_t number);

 private:
  /// A word of which only some bytes have come.
  struct Seam {
    std::array<uint8_t, 4> bytes{};
    size_t filled = 0;
  };

  void write_in_word(uint32_t output, uint64_t offset, Bytes bytes);
  void write_words(const Place& place, uint64_t offset, Bytes bytes);

  const Load& load_;
  const Device& device_;
  Batch& batch_;
  BufferLender lend_;
  uint32_t current_number_ = Place::kNowhere;
  Reference<WGPUBuffer> current_;
  std::map<std::pair<uint32_t, uint64_t>, Seam> seams_;  ///< By output and offset.

  // Small writes to the current buffer that follow one another.
  std::vector<uint8_t> held_;
  uint64_t held_offset_ = 0;
  uint64_t padded_end_ = 0;  ///< Past their end only if what lies between is padding of ours.
};

}  // namespace tensorferry
