// Reads what opening a model needs from one file: its header, or its JSON.
#pragma once

#include "core/json.h"
#include "format/gguf.h"
#include "format/shard_name.h"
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

/// What may be wrong with a file without failing the open at once. Each allows what the one before does.
enum class Tolerance : uint8_t {
  Nothing,
  Absence,   ///< It may not be there.
  Refusal,   ///< Its name is a guess. For an unknown name, servers also refuse, or send a page or nothing.
  Anything,  ///< The model may not need it.
};

class FileReader {
 public:
  /// `expected` is absent for the file that the caller chose.
  FileReader(std::string path, std::optional<FileKind> expected, Tolerance tolerance)
      : path(std::move(path)), expected(expected), tolerance(tolerance) {}

  /// Absent while parsing(), and when nothing more is needed.
  [[nodiscard]] std::optional<Read> next_read() const;
  /// Answers next_read(). Fewer bytes than it asked for at least mean that the file has ended.
  Status supply(Bytes bytes, SourceFacts facts);
  /// Answers next_read() when the source has no such file, or its server `refused`. `message` is empty if it
  /// is certain that there is none. False if that is not tolerated.
  bool supply_nothing(bool refused, std::string message);

  /// Whether the header is all here, and parse_some() has more to do.
  [[nodiscard]] bool parsing() const {
    return state_ == State::ParsingJson || state_ == State::ReadingEntries;
  }
  /// Works for a few milliseconds.
  Status parse_some();

  [[nodiscard]] bool present() const { return state_ == State::Complete; }
  /// The bytes read that are, or may turn out to be, header.
  [[nodiscard]] uint64_t header_bytes() const { return received_; }
  /// A JSON file's content, or a safetensors file's `__metadata__`.
  [[nodiscard]] Json json() const { return present() && document_ ? document_->root() : Json(); }
  [[nodiscard]] const GgufHeader& gguf() const { return gguf_.header(); }
  [[nodiscard]] std::string_view name() const { return file_name(path); }

  std::string path;
  std::optional<FileKind> expected;
  Tolerance tolerance;

  std::optional<FileKind> kind;
  std::optional<uint64_t> size;
  bool seekable = true;
  uint64_t data_start = 0;
  uint64_t bytes_after_tensors = 0;
  Tensors tensors;
  /// Why a file that may well be there was not read. Absent if it was read, or is not there.
  std::optional<Error> fault;

 private:
  enum class State : uint8_t { Reading, ParsingJson, ReadingEntries, Complete, Unread };

  Status tolerate(Status status);
  Status take_header(Bytes bytes, bool ended);
  Status take_gguf(Bytes bytes);
  Status take_safetensors();
  Status take_json(bool ended);
  Status parse_json();
  Status read_entries();

  State state_ = State::Reading;
  uint64_t received_ = 0;
  uint64_t needed_ = kSniffBytes;  ///< How many bytes from the start let reading go on.
  std::string text_;
  GgufParser gguf_;
  std::unique_ptr<JsonDocument> document_;
  size_t entries_read_ = 0;
};

}  // namespace tensorferry::format
