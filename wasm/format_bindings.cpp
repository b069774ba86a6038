// Opening a model: js/catalog/headers.ts feeds a ModelReader. Sizes cross as doubles, and one that is not
// known as -1.
#include <emscripten/bind.h>

#include "format/model_reader.h"
#include "js_text.h"
#include "slot_copy.h"

namespace tensorferry {
namespace {

using emscripten::val;
using format::FileReader;
using format::ModelReader;

EMSCRIPTEN_DECLARE_VAL_TYPE(Paths);
EMSCRIPTEN_DECLARE_VAL_TYPE(OptionalText);

struct WantedFile {
  size_t file;
  JsText path;
};

/// What a file needs next. A `length` of 0 asks for no bytes.
struct FileState {
  double offset;
  double length;
  double at_least;
  double window_end;
  bool parsing;
  double data_start;  ///< -1 unless the header is valid.
  double keep;        ///< How many of the first bytes to hold on to, for metadata that is decoded later.
};

struct WantedBytes {
  size_t file;
  double offset;
  double length;
};

std::optional<std::string> optional_text(const val& text) {
  return text.isUndefined() ? std::nullopt : std::optional(text.as<std::string>());
}

bool start(ModelReader& reader, const OptionalText& entry, const Paths& listing, const OptionalText& config,
           std::string variant, bool partial) {
  return succeeded(reader.start({.entry = optional_text(entry),
                                 .listing = emscripten::vecFromJSArray<std::string>(listing),
                                 .config = optional_text(config),
                                 .variant = std::move(variant),
                                 .partial = partial}));
}

size_t wanted_file_count(ModelReader& reader) { return reader.files().round.size(); }

WantedFile wanted_file(ModelReader& reader, size_t index) {
  const size_t file = reader.files().round[index];
  return {file, reader.files()[file].path};
}

FileState file_state(ModelReader& reader, size_t index) {
  const FileReader& file = reader.files()[index];
  const format::Read read = file.next_read().value_or(format::Read());
  const bool may_be_gguf = file.kind.value_or(format::FileKind::Gguf) == format::FileKind::Gguf;
  return {.offset = static_cast<double>(read.offset),
          .length = static_cast<double>(read.length),
          .at_least = static_cast<double>(read.at_least),
          .window_end = read.window_end ? static_cast<double>(*read.window_end) : INFINITY,
          .parsing = file.parsing(),
          .data_start = file.present() ? static_cast<double>(file.data_start) : -1,
          .keep = may_be_gguf ? static_cast<double>(file.header_bytes()) : 0};
}

/// The bytes are in slot 0.
bool supply(ModelReader& reader, size_t file, size_t count, double size, bool seekable) {
  format::SourceFacts facts{.seekable = seekable};
  if (size >= 0) facts.size = static_cast<uint64_t>(std::min(size, static_cast<double>(kMaxSize)));
  return succeeded(reader.supply(file, SlotCopy(count).bytes(), facts));
}

bool supply_nothing(ModelReader& reader, size_t file, bool refused, std::string message) {
  return reader.supply_nothing(file, refused, std::move(message));
}

bool parse_some(ModelReader& reader, size_t file) { return succeeded(reader.files()[file].parse_some()); }

size_t wanted_content_count(ModelReader& reader) { return reader.files().contents.size(); }

WantedBytes wanted_content(ModelReader& reader, size_t index) {
  const format::ContentRead& read = reader.files().contents[index];
  return {read.file, static_cast<double>(read.bytes.first), static_cast<double>(read.bytes.count)};
}

/// The bytes are in slot 0.
bool supply_content(ModelReader& reader, size_t index, size_t count) {
  return succeeded(reader.supply_content(index, SlotCopy(count).bytes()));
}

bool advance(ModelReader& reader) { return succeeded(reader.advance()); }

bool complete(ModelReader& reader) { return reader.complete(); }

}  // namespace

EMSCRIPTEN_BINDINGS(format) {
  emscripten::register_type<JsText>("string");
  emscripten::register_type<Paths>("readonly string[]");
  emscripten::register_type<OptionalText>("string | undefined");
  emscripten::value_object<WantedFile>("WantedFile")
      .field("file", &WantedFile::file)
      .field("path", &WantedFile::path);
  emscripten::value_object<FileState>("FileState")
      .field("offset", &FileState::offset)
      .field("length", &FileState::length)
      .field("atLeast", &FileState::at_least)
      .field("windowEnd", &FileState::window_end)
      .field("parsing", &FileState::parsing)
      .field("dataStart", &FileState::data_start)
      .field("keep", &FileState::keep);
  emscripten::value_object<WantedBytes>("WantedBytes")
      .field("file", &WantedBytes::file)
      .field("offset", &WantedBytes::offset)
      .field("length", &WantedBytes::length);
  emscripten::class_<ModelReader>("ModelReader")
      .constructor()
      .function("start(entry, listing, config, variant, partial)", start)
      .function("wantedFileCount", wanted_file_count)
      .function("wantedFile(index)", wanted_file)
      .function("fileState(file)", file_state)
      .function("supply(file, count, size, seekable)", supply)
      .function("supplyNothing(file, refused, message)", supply_nothing)
      .function("parseSome(file)", parse_some)
      .function("wantedContentCount", wanted_content_count)
      .function("wantedContent(index)", wanted_content)
      .function("supplyContent(index, count)", supply_content)
      .function("advance", advance)
      .function("complete", complete);
}

}  // namespace tensorferry
