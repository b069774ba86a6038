// Runs a ModelReader over files in memory, as js/catalog does over sources. The doctests and the fuzzers
// share it.
#pragma once

#include <functional>
#include <map>

#include "format/gguf_value.h"
#include "format/model_reader.h"
#include "tensor/names.h"

namespace tensorferry::format {

struct MemoryModel {
  std::map<std::string, std::string> files;
  std::string entry;                  ///< Empty to choose from the names of `files`.
  std::optional<std::string> config;  ///< As the caller would pass it.
  std::string variant;
  bool partial = false;
  bool sizes_known = true;
  /// How many bytes to give beyond the least that a read asks for.
  std::function<uint64_t()> surplus = [] { return kMiB; };
};

inline Bytes bytes_from(const std::string& file, uint64_t offset, uint64_t most) {
  const Bytes rest = bytes_of(std::span(file)).subspan(std::min<uint64_t>(offset, file.size()));
  return rest.first(std::min<uint64_t>(most, rest.size()));
}

inline Status read_file(const MemoryModel& model, ModelReader& reader, size_t index) {
  FileReader& file = reader.files()[index];
  const auto found = model.files.find(file.path);
  if (found == model.files.end()) {
    if (reader.supply_nothing(index, false, "")) return {};
    return in_file(file.path, fail(ErrorCode::NotFound, {"not found"}));
  }
  const std::string& content = found->second;
  while (auto read = file.next_read()) {
    const Bytes bytes =
        bytes_from(content, read->offset, std::min(read->length, read->at_least + model.surplus()));
    TF_CHECK(reader.supply(index, bytes,
                           {.size = model.sizes_known ? std::optional(content.size()) : std::nullopt}));
  }
  while (file.parsing()) TF_CHECK(file.parse_some());
  return {};
}

inline Result<std::unique_ptr<ModelReader>> read_model(const MemoryModel& model) {
  OpenRequest request{.config = model.config, .variant = model.variant, .partial = model.partial};
  if (!model.entry.empty()) request.entry = model.entry;
  for (const auto& [name, content] : model.files) request.listing.push_back(name);

  auto reader = std::make_unique<ModelReader>();
  TF_CHECK(reader->start(std::move(request)));
  while (!reader->complete()) {
    const ModelFiles& files = reader->files();
    for (const size_t index : files.round) TF_CHECK(read_file(model, *reader, index));
    for (size_t i = 0; i < files.contents.size(); ++i) {
      const auto& [file, run, tensors] = files.contents[i];
      TF_CHECK(reader->supply_content(i, bytes_from(model.files.at(files[file].path), run.first, run.count)));
    }
    TF_CHECK(reader->advance());
  }
  return reader;
}

/// Adds a GGUF value to a text, and so touches every byte that JavaScript would be pointed to.
class ValueText final : public GgufValueSink {
 public:
  ValueText(Bytes value, std::string& out) : value_(value), out_(out) {}

  void flag(bool value) override { out_ += value ? "true" : "false"; }
  void text(Range bytes) override { out_ += as_text(value_.subspan(bytes.first, bytes.count)); }
  void joined_texts(Range bytes) override { text(bytes); }
  void numbers(const GgufValueType& /*type*/, Range bytes, bool /*scalar*/) override { text(bytes); }
  void begin_array() override { out_ += '['; }
  void end_array() override { out_ += ']'; }
  [[nodiscard]] bool full() const override { return false; }

 private:
  Bytes value_;
  std::string& out_;
};

inline std::string describe(const Tensor& tensor) {
  const Details& details = tensor.extra();
  std::string text =
      concat({tensor.name, " ", tensor.dtype_name(), shape_text(tensor.shape), name_of(tensor.role), " ",
              tensor.file, ":", tensor.offset, "-", tensor.end(), shape_text(details.block_shape)});
  for (const auto& [role, index] : details.companions) text += concat({name_of(role), index});
  return concat({text, tensor.has_problem() ? " problem: " : "", details.problem, "\n"});
}

/// The shards, tensors, warnings and metadata, as text by which two openings are compared.
inline std::string describe(const MemoryModel& model, ModelReader& reader) {
  const Catalog& catalog = reader.catalog();
  std::string text;
  for (const Shard& shard : catalog.shards) text += shard.path + "\n";
  for (const Tensor& tensor : catalog.tensors.all) text += describe(tensor);
  for (const TensorIndex index : catalog.tensors.listed) text += concat({index, " "});
  for (const std::string& warning : catalog.warnings) text += warning;
  for (const auto& [key, value] : catalog.metadata) text += concat({key, JsonWriter().copy(value).view()});
  text += JsonWriter().copy(catalog.config).view();

  const FileReader& first = reader.files()[catalog.shards.at(0).file.value_or(0)];
  for (const auto& [key, type, value] : first.gguf().metadata) {
    const Bytes stored = bytes_from(model.files.at(first.path), value.first, value.count);
    std::vector<uint8_t> bytes(stored.begin(), stored.end());
    ValueText sink(bytes, text += key);
    decode_gguf_value(bytes, type, first.gguf().encoding, false, sink);
  }
  return text;
}

}  // namespace tensorferry::format
