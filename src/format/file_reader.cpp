#include "format/file_reader.h"

#include <utility>

#include "core/limits.h"
#include "format/checks.h"
#include "format/safetensors.h"

namespace tensorferry::format {
namespace {

// How much is read or parsed in one call.
constexpr uint64_t kChunkBytes = 256 * 1024;
constexpr size_t kChunkEntries = 4096;

// A header of unknown length is asked for in three windows, so it takes at most three round trips. Most
// models' headers end in the first, vocabularies in the second, and shards' headers in a smaller first one.
constexpr uint64_t kFirstWindow = 512 * 1024;
constexpr uint64_t kFirstShardWindow = 64 * 1024;
constexpr uint64_t kSecondWindow = 6 * kMiB;

}  // namespace

std::optional<Read> FileReader::next_read() const {
  if (state_ != State::Reading) return std::nullopt;
  Read read{.offset = received_};
  const uint64_t first_window = expected ? kFirstShardWindow : kFirstWindow;
  if (expected == FileKind::Json) {
    // All of it is needed.
  } else if (received_ < first_window) {
    read.window_end = first_window;
  } else if (kind == FileKind::Safetensors) {
    read.window_end = needed_;
  } else if (kind == FileKind::Gguf && received_ < kSecondWindow && needed_ <= kSecondWindow) {
    read.window_end = kSecondWindow;
  }
  read.length = std::min(kChunkBytes, read.window_end.value_or(kMaxSize) - received_);
  read.at_least = std::min(read.length, needed_ - received_);
  return read;
}

Status FileReader::supply(Bytes bytes, SourceFacts facts) {
  const Read read = *next_read();
  size = facts.size;
  seekable = facts.seekable;
  const bool ended = bytes.size() < read.at_least;
  if (ended && !size) size = read.offset + bytes.size();
  return tolerate(take_header(bytes, ended || read.offset + bytes.size() == size));
}

bool FileReader::supply_nothing(bool refused, std::string message) {
  if (tolerance < (refused ? Tolerance::Refusal : Tolerance::Absence)) return false;
  state_ = State::Unread;
  if (!message.empty()) fault = {.code = ErrorCode::NotFound, .message = std::move(message)};
  return true;
}

Status FileReader::parse_some() {
  return tolerate(state_ == State::ParsingJson ? parse_json() : read_entries());
}

Status FileReader::tolerate(Status status) {
  if (status) return status;
  Failure failure = in_file(name(), status.error());
  // Some servers answer every unknown path with a page, a message or nothing.
  const bool other_content = kind != expected;
  if (tolerance < (other_content ? Tolerance::Refusal : Tolerance::Anything)) return failure;
  if (!other_content) {
    fault = failure.error();
  } else if (is_blank(text_)) {
    fault = {.message = "it is empty"};
  } else if (!is_web_page(text_)) {
    fault = {.message = concat({"it starts with ", Quoted{std::string_view(text_).substr(0, 24)}})};
  }
  state_ = State::Unread;
  return {};
}

Status FileReader::take_header(Bytes bytes, bool ended) {
  received_ += bytes.size();
  if (kind == FileKind::Gguf) {
    TF_CHECK(take_gguf(bytes));
  } else {
    text_ += as_text(bytes);
  }
  if (!kind) {
    if (received_ < kSniffBytes && !ended) return {};
    TF_TRY(found, sniff(std::string_view(text_).substr(0, kSniffBytes), name()));
    if (expected && found != expected) return damaged({"it is not in the format of the model's other files"});
    kind = found;
    if (kind == FileKind::Gguf)
      TF_CHECK(take_gguf(bytes_of(std::span<const char>(std::exchange(text_, {})))));
  }
  if (kind == FileKind::Safetensors) TF_CHECK(take_safetensors());
  if (kind == FileKind::Json) TF_CHECK(take_json(ended));
  if (state_ != State::Reading) {
    received_ = std::min(received_, needed_);
  } else if (ended || (kind != FileKind::Json && needed_ > size.value_or(kMaxSize))) {
    return truncated(size.value_or(received_), needed_);
  }
  return {};
}

Status FileReader::take_gguf(Bytes bytes) {
  TF_CHECK(gguf_.feed(bytes));
  needed_ = gguf_.needed();
  if (!gguf_.complete()) return {};
  TF_TRY(found, gguf_.take_tensors(size));
  tensors = std::move(found);
  data_start = gguf_.data_start();
  state_ = State::Complete;
  return {};
}

Status FileReader::take_safetensors() {
  const auto length = load<uint64_t>(text_.data());
  if (length > limits::kHeaderBytes) return over_limit("bytes in a header", limits::kHeaderBytes);
  data_start = needed_ = kSafetensorsLengthBytes + length;
  if (size >= needed_ && received_ < needed_) text_.reserve(needed_ + kChunkBytes);
  if (received_ < needed_) return {};
  text_.resize(needed_);
  document_ = std::make_unique<JsonDocument>(std::move(text_), kSafetensorsLengthBytes);
  state_ = State::ParsingJson;
  return {};
}

Status FileReader::take_json(bool ended) {
  if (size.value_or(received_) > limits::kHeaderBytes)
    return over_limit("bytes in a header", limits::kHeaderBytes);
  needed_ = received_ + 1;
  data_start = received_;
  if (!ended) {
    text_.reserve(size.value_or(0));
    return {};
  }
  if (expected && is_blank(text_)) {
    kind.reset();
    return fail(ErrorCode::Truncated, {"it is empty."});
  }
  document_ = std::make_unique<JsonDocument>(std::move(text_));
  state_ = State::ParsingJson;
  return {};
}

Status FileReader::parse_json() {
  TF_TRY(done, document_->parse_some(kChunkBytes));
  if (done) state_ = kind == FileKind::Json ? State::Complete : State::ReadingEntries;
  return {};
}

Status FileReader::read_entries() {
  const Json header = document_->root();
  const Range members{entries_read_, std::min(kChunkEntries, header.member_count() - entries_read_)};
  TF_CHECK(read_safetensors_entries(header, members, data_start, tensors));
  entries_read_ = members.end();
  if (members.count == kChunkEntries) return {};

  TF_TRY(end, check_safetensors_layout(tensors, data_start, size));
  bytes_after_tensors = size.value_or(end) - end;
  // The rest of the document is many times the size of the tensors made from it.
  document_ = JsonDocument::copy_of(header["__metadata__"]);
  state_ = State::Complete;
  return {};
}

}  // namespace tensorferry::format
