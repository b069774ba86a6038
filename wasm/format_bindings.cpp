// Opening a model: js/catalog/reader.ts drives a ModelReader and has metadata values decoded.
#include <emscripten/bind.h>

#include "format/model_reader.h"
#include "marshal.h"

namespace tensorferry {
namespace {

using emscripten::val;
using format::FileReader;
using format::ModelReader;

/// The first bytes of slot 0. A vector would clear them first, a byte at a time.
class SlotCopy {
 public:
  explicit SlotCopy(size_t size) : bytes_(std::make_unique_for_overwrite<uint8_t[]>(size)), size_(size) {
    tf_copy_in(0, 0, bytes_.get(), size);
  }
  [[nodiscard]] std::span<uint8_t> bytes() const { return {bytes_.get(), size_}; }

 private:
  std::unique_ptr<uint8_t[]> bytes_;
  size_t size_;
};

bool start(ModelReader& reader, std::string request) {
  auto document = JsonDocument::parse(std::move(request));
  return succeeded(document ? reader.start((*document)->root()) : Failure(document.error()));
}

val current_round(ModelReader& reader) {
  JsonWriter out;
  out.begin_array();
  for (const size_t index : reader.round()) {
    const FileReader& file = reader.file(index);
    out.begin_object()
        .key("file")
        .size(index)
        .key("path")
        .text(file.path)
        .key("optional")
        .flag(file.optional)
        .end_object();
  }
  return answer(out.end_array().view());
}

val progress(ModelReader& reader, size_t index) {
  const FileReader& file = reader.file(index);
  JsonWriter out;
  out.begin_object();
  if (auto read = file.next_read()) {
    out.key("read").begin_object().key("offset").size(read->offset).key("length").size(read->length);
    out.key("atLeast").size(read->at_least);
    if (read->window_end) out.key("windowEnd").size(*read->window_end);
    out.end_object();
  }
  if (file.present()) out.key("dataStart").size(file.data_start);
  out.key("keep").size(
      file.kind.value_or(format::FileKind::Gguf) == format::FileKind::Gguf ? file.header_bytes() : 0);
  return answer(out.end_object().view());
}

/// The bytes are in slot 0. `size` is negative while it is unknown.
bool supply(ModelReader& reader, size_t index, size_t count, double size, bool seekable) {
  format::SourceFacts facts{.seekable = seekable};
  if (size >= 0) facts.size = static_cast<uint64_t>(std::min(size, static_cast<double>(kMaxSize)));
  return succeeded(reader.supply(index, SlotCopy(count).bytes(), facts));
}

void mark_absent(ModelReader& reader, size_t index) { reader.file(index).mark_absent(); }

bool advance(ModelReader& reader) { return succeeded(reader.advance()); }

val summary(ModelReader& reader) {
  JsonWriter out;
  reader.write_summary(out);
  return answer(out.view());
}

val tensors(ModelReader& reader, size_t first, size_t count) {
  JsonWriter out;
  reader.write_tensors(first, count, out);
  return answer(out.view());
}

/// The value's bytes are in slot 0, and are rewritten there.
val metadata_value(size_t size, uint32_t type, bool big_endian, uint32_t count_width, bool raw_strings) {
  const SlotCopy copy(size);
  const auto bytes = copy.bytes();
  const format::GgufEncoding encoding{.big_endian = big_endian,
                                      .count_width = static_cast<uint8_t>(count_width)};
  JsonWriter out;
  const Status status = format::write_gguf_value(bytes, type, encoding, raw_strings, out);
  tf_copy_out(0, 0, bytes.data(), size);
  return status ? answer(out.view()) : failed(status.error());
}

}  // namespace

EMSCRIPTEN_BINDINGS(format) {
  emscripten::class_<ModelReader>("ModelReader")
      .constructor()
      .function("start", start)
      .function("round", current_round)
      .function("progress", progress)
      .function("supply", supply)
      .function("markAbsent", mark_absent)
      .function("advance", advance)
      .function("summary", summary)
      .function("tensors", tensors);
  emscripten::function("metadataValue", metadata_value);
}

}  // namespace tensorferry
