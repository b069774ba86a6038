// Runs a ModelReader over files in memory, as js/catalog does over sources. The doctests and the fuzzers
// share it.
#pragma once

#include <functional>
#include <map>

#include "format/model_reader.h"

namespace tensorferry::format {

struct MemoryModel {
  std::map<std::string, std::string> files;
  std::string entry;                  ///< Empty to choose from the names of `files`.
  std::optional<std::string> config;  ///< As the caller would pass it.
  bool sizes_known = true;
  /// How many bytes to give beyond the least that a read asks for.
  std::function<uint64_t()> surplus = [] { return kMiB; };
};

inline Status read_file(const MemoryModel& model, ModelReader& reader, size_t index) {
  FileReader& file = reader.file(index);
  const auto found = model.files.find(file.path);
  if (found == model.files.end()) {
    if (!file.optional) return in_file(file.path, fail(ErrorCode::NotFound, {"not found"}));
    file.mark_absent();
    return {};
  }
  const Bytes content = bytes_of(std::span(found->second));
  while (auto read = file.next_read()) {
    const Bytes rest = content.subspan(std::min<uint64_t>(read->offset, content.size()));
    const uint64_t count = std::min({read->length, read->at_least + model.surplus(), uint64_t{rest.size()}});
    TF_CHECK(reader.supply(index, rest.first(count),
                           {.size = model.sizes_known ? std::optional(content.size()) : std::nullopt}));
  }
  return {};
}

inline Result<std::unique_ptr<ModelReader>> read_model(const MemoryModel& model) {
  JsonWriter request;
  request.begin_object().optional_text("entry", model.entry).key("listing").begin_array();
  for (const auto& [name, content] : model.files) request.text(name);
  request.end_array();
  if (model.config) request.key("config").text(*model.config);
  TF_TRY(document, JsonDocument::parse(std::string(request.end_object().view())));

  auto reader = std::make_unique<ModelReader>();
  TF_CHECK(reader->start(document->root()));
  while (!reader->round().empty()) {
    for (const size_t index : reader->round()) TF_CHECK(read_file(model, *reader, index));
    TF_CHECK(reader->advance());
  }
  return reader;
}

/// All that JavaScript would be told: the summary, the tensors and each GGUF metadata value, as one JSON
/// array.
inline std::string describe(const MemoryModel& model, const ModelReader& reader) {
  JsonWriter summary;
  reader.write_summary(summary);
  JsonWriter out;
  out.begin_array().raw(summary.view());
  reader.write_tensors(0, reader.tensors().all().size(), out);

  auto document = JsonDocument::parse(std::string(summary.view()));
  if (const auto index = document ? (*document)->root()["packed"]["file"].size() : std::nullopt) {
    const FileReader& file = reader.file(*index);
    for (const auto& [key, type, value] : file.gguf().metadata) {
      const auto start = model.files.at(file.path).begin() + static_cast<ptrdiff_t>(value.first);
      std::vector<uint8_t> bytes(start, start + static_cast<ptrdiff_t>(value.count));
      if (!write_gguf_value(bytes, type, file.gguf().encoding, false, out)) std::abort();
    }
  }
  return std::string(out.end_array().view());
}

}  // namespace tensorferry::format
