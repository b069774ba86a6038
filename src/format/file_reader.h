// Reads what opening a model needs from one file: its header or JSON, then perhaps a few tiny tensors.
#pragma once

#include "format/gguf.h"
#include "format/sniff.h"

namespace tensorferry::format {

/// Asks for `at_least` to `length` bytes from `offset`. A request to a server should run on to `window_end`.
struct Read {
  uint64_t offset = 0;
  uint64_t length = 0;
  uint64_t at_least = 0;
  std::optional<uint64_t> window_end;  ///< Absent for the end of the file.
};

/// What the source knows after a read.
struct SourceFacts {
  std::optional<uint64_t> size;
  bool seekable = true;
};

class FileReader {
 public:
  /// `expected` is absent for the file that the caller chose.
  FileReader(std::string path, std::optional<FileKind> expected, bool optional)
      : path(std::move(path)), expected(expected), optional(optional) {}

  /// Absent when nothing more is needed.
  [[nodiscard]] std::optional<Read> next_read() const;
  /// Answers next_read(). Fewer bytes than it asked for at least mean that the file has ended.
  Status supply(Bytes bytes, SourceFacts facts);
  /// Says that an optional file is not there.
  void mark_absent() { state_ = State::Absent; }
  /// Asks for the values of one of this file's I64, I32 or U32 tensors of a few elements. Call it in file
  /// order.
  void want_values(Tensor& tensor) { wanted_.push_back(&tensor); }

  [[nodiscard]] bool present() const { return state_ == State::Complete; }
  /// The bytes read that are, or may turn out to be, header.
  [[nodiscard]] uint64_t header_bytes() const { return received_; }
  /// A JSON file's content, or a safetensors file's `__metadata__`.
  [[nodiscard]] Json json() const { return document_ ? document_->root() : Json(); }
  [[nodiscard]] const GgufHeader& gguf() const { return gguf_.header(); }
  /// The last part of the path.
  [[nodiscard]] std::string_view name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

  std::string path;
  std::optional<FileKind> expected;
  bool optional;

  std::optional<FileKind> kind;
  std::optional<uint64_t> size;
  uint64_t data_start = 0;
  Tensors tensors;

 private:
  enum class State : uint8_t { Reading, Complete, Absent };

  [[nodiscard]] std::optional<Read> next_values_read() const;
  Status take_values(const Read& read, Bytes bytes);
  Status take_header(Bytes bytes, bool ended);
  Status take_gguf(Bytes bytes);
  Status take_safetensors();
  Status parse_json(std::string text);

  State state_ = State::Reading;
  bool seekable_ = true;
  uint64_t received_ = 0;
  uint64_t needed_ = kSniffBytes;  ///< How many bytes from the start let reading go on.
  std::string text_;
  GgufParser gguf_;
  std::unique_ptr<JsonDocument> document_;
  std::vector<Tensor*> wanted_;
  size_t values_read_ = 0;
};

}  // namespace tensorferry::format
