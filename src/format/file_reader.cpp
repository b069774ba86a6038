#include "format/file_reader.h"

#include <utility>

#include "core/limits.h"
#include "format/safetensors.h"

namespace tensorferry::format {
namespace {

constexpr uint64_t kChunkBytes = 256 * 1024;

// A header of unknown length is asked for in three windows, so it takes at most three round trips. Most
// models' headers end in the first, vocabularies in the second, and shards' headers in a smaller first one.
constexpr uint64_t kFirstWindow = 512 * 1024;
constexpr uint64_t kFirstShardWindow = 64 * 1024;
constexpr uint64_t kSecondWindow = 6 * kMiB;

/// A forward-only source holds on to everything up to the tiny tensors, which writers put first.
constexpr uint64_t kStreamLookahead = 16 * kMiB;

}  // namespace

std::optional<Read> FileReader::next_read() const {
  if (state_ != State::Reading) return next_values_read();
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
  seekable_ = facts.seekable;
  const bool ended = bytes.size() < read.at_least;
  if (ended && !size) size = read.offset + bytes.size();
  Status status = state_ == State::Reading ? take_header(bytes, ended || read.offset + bytes.size() == size)
                                           : take_values(read, bytes);
  if (status) return status;
  // Some servers answer every unknown path with a page, or with nothing.
  if (optional && kind != expected) {
    mark_absent();
    return {};
  }
  return in_file(name(), status.error());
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
    TF_TRY(found, sniff(std::string_view(text_).substr(0, kSniffBytes)));
    if (expected && found != expected) return damaged({"it is not in the format of the model's other files"});
    kind = found;
    if (kind == FileKind::Gguf)
      TF_CHECK(take_gguf(bytes_of(std::span<const char>(std::exchange(text_, {})))));
  }
  if (kind == FileKind::Safetensors) TF_CHECK(take_safetensors());
  if (kind == FileKind::Json) {
    if (size.value_or(received_) > limits::kHeaderBytes)
      return over_limit("bytes in a header", limits::kHeaderBytes);
    needed_ = received_ + 1;
    data_start = received_;
    if (ended) TF_CHECK(parse_json(std::move(text_)));
  }
  if (state_ == State::Complete) {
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
  TF_CHECK(parse_json(std::move(text_.erase(0, kSafetensorsLengthBytes))));
  TF_TRY(found, safetensors_tensors(json(), data_start, size));
  tensors = std::move(found);
  // The rest of the document is many times the size of the tensors made from it.
  return parse_json(std::string(JsonWriter().copy(json()["__metadata__"]).view()));
}

Status FileReader::parse_json(std::string text) {
  TF_TRY(document, JsonDocument::parse(std::move(text)));
  document_ = std::move(document);
  state_ = State::Complete;
  return {};
}

std::optional<Read> FileReader::next_values_read() const {
  if (values_read_ == wanted_.size()) return std::nullopt;
  const Tensor& first = *wanted_[values_read_];
  if (!seekable_ && first.end() > data_start + kStreamLookahead) return std::nullopt;
  // A forward-only source can give again only what it has read without a gap.
  const uint64_t start = seekable_           ? first.offset
                         : values_read_ == 0 ? data_start
                                             : wanted_[values_read_ - 1]->end();
  uint64_t end = first.end();
  for (size_t i = values_read_; i < wanted_.size() && wanted_[i]->end() <= first.offset + kMiB; ++i)
    end = wanted_[i]->end();
  return Read{.offset = start, .length = end - start, .at_least = end - start, .window_end = end};
}

Status FileReader::take_values(const Read& read, Bytes bytes) {
  const uint64_t end = read.offset + read.length;
  if (bytes.size() < read.length) return truncated(read.offset + bytes.size(), end);
  for (; values_read_ < wanted_.size() && wanted_[values_read_]->end() <= end; ++values_read_) {
    Tensor& tensor = *wanted_[values_read_];
    GgufCursor in{.bytes = bytes, .position = tensor.offset - read.offset};
    const auto width = static_cast<uint32_t>(*tensor.size / tensor.elements());
    for (uint64_t i = 0; i < tensor.elements(); ++i) tensor.details().values.push_back(in.integer(width));
  }
  return {};
}

}  // namespace tensorferry::format
