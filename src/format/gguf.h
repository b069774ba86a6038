// The GGUF container, versions 1 to 3, in either byte order.
#pragma once

#include "format/gguf_cursor.h"
#include "tensor/tensor.h"

namespace tensorferry::format {

/// A metadata value, left as bytes of the file until someone asks for it.
struct GgufEntry {
  std::string key;
  uint32_t type = 0;
  Range value;
};

/// The true shape of a tensor that ComfyUI-GGUF reshaped into rows of whole blocks.
struct OriginalShape {
  std::string tensor;
  Shape shape;
};

struct GgufHeader {
  GgufEncoding encoding;
  std::vector<GgufEntry> metadata;  ///< In file order; a key may repeat.
  uint64_t alignment = 32;
  uint64_t split_number = 0;  ///< From 0.
  uint64_t split_count = 0;   ///< Only a count above 1 means that the model is split.
  uint64_t split_tensors = 0;
  std::vector<OriginalShape> original_shapes;
};

/// Parses a header from chunks of any size. It holds only the bytes of the record that it is waiting to
/// finish.
class GgufParser {
 public:
  /// Takes the file's next bytes. The caller has checked the magic.
  Status feed(Bytes chunk);

  /// How long the file must be for parsing to go on; once complete, the header's length.
  [[nodiscard]] uint64_t needed() const { return needed_; }
  [[nodiscard]] bool complete() const { return parsed_all() && received_ >= needed_; }
  [[nodiscard]] const GgufHeader& header() const { return header_; }
  [[nodiscard]] uint64_t data_start() const;

  /// Gives up the tensors of a complete header: sized, sorted, checked, and with offsets from the start of
  /// the file.
  Result<Tensors> take_tensors(std::optional<uint64_t> file_size);

 private:
  /// Values that are still to be passed over.
  struct Run {
    uint32_t type;
    uint64_t count;
  };

  [[nodiscard]] bool parsed_all() const {
    return started_ && runs_.empty() && keys_left_ == 0 && tensors_left_ == 0;
  }

  /// Reads from `position_`, where the bytes begin, and gives those of a record that is not all there.
  Result<Bytes> read_records(Bytes bytes);
  // Each reads one record and says whether it was all there. If not, it changes nothing but the cursor.
  Result<bool> read_record(GgufCursor& in);
  Result<bool> read_preamble(GgufCursor& in);
  Result<bool> read_key(GgufCursor& in);
  Result<bool> pass_values(GgufCursor& in);
  Result<bool> read_tensor(GgufCursor& in);
  Status begin_run(uint32_t type, uint64_t count);

  GgufHeader header_;
  Tensors tensors_;
  std::vector<Run> runs_;
  std::string pending_;    ///< The bytes received from `position_` on.
  uint64_t position_ = 0;  ///< Of the next record. It passes `received_` while a long value goes by.
  uint64_t received_ = 0;
  uint64_t needed_ = 0;
  uint64_t keys_left_ = 0;
  uint64_t tensors_left_ = 0;
  bool started_ = false;
};

}  // namespace tensorferry::format
