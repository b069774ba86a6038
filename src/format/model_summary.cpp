// How a complete model is described to JavaScript.
#include "core/text.h"
#include "format/model_reader.h"

namespace tensorferry::format {
namespace {

void write_members(Json object, Words except, JsonWriter& out) {
  for (size_t i = 0; i < object.member_count(); ++i) {
    const auto [key, value] = object.member(i);
    if (!is_one_of(key, except)) out.begin_array().text(key).copy(value).end_array();
  }
}

}  // namespace

void ModelReader::write_metadata(JsonWriter& out) const {
  if (entry().kind == FileKind::Gguf) {
    const GgufHeader& header = file(shard_files_[0]).gguf();
    out.key("packed").begin_object().key("file").size(shard_files_[0]);
    out.key("bigEndian").flag(header.encoding.big_endian).key("countWidth").size(header.encoding.count_width);
    out.key("entries").begin_array();
    for (const auto& [key, type, value] : header.metadata) {
      out.begin_array().text(key).size(type).size(value.first).size(value.end()).end_array();
    }
    out.end_array().end_object();
    return;
  }
  out.key("metadata").begin_array();
  if (!manifest_shards_.empty()) write_members(entry().json(), {"shards", "tensors"}, out);
  for (const size_t index : shard_files_) write_members(file(index).json(), {}, out);
  if (index_file_) write_members(file(*index_file_).json()["metadata"], {}, out);
  out.end_array();
}

void ModelReader::write_summary(JsonWriter& out) const {
  const bool manifest = !manifest_shards_.empty();
  out.begin_object().key("format").text(manifest                         ? "rdrr"
                                        : entry().kind == FileKind::Gguf ? "gguf"
                                                                         : "safetensors");
  out.key("tensorCount").size(table_.all().size());
  const auto in_group = [](const auto& tensor) { return tensor->logical || tensor->is_companion; };
  out.key("grouped").flag(std::ranges::any_of(table_.all(), in_group));
  write_metadata(out);
  if (manifest) {
    out.optional_text("unverifiable", why_unverifiable(entry().json()));
    const std::string_view layout = entry().json()["quantizationInfo"]["layout"].text();
    if (is_one_of(layout, {"row", "col"})) out.key("q4kLayout").text(layout);
  }

  out.key("shards").begin_array();
  for (const size_t index : shard_files_) {
    out.begin_object().key("file").size(index).key("path").text(file(index).path);
    if (file(index).size) out.key("size").size(*file(index).size);
    out.end_object();
  }
  for (const Shard& shard : manifest_shards_) {
    out.begin_object().key("path").text(concat({folder(), shard.path})).key("size").size(*shard.size);
    out.optional_text("sha256", shard.sha256).end_object();
  }
  out.end_array().end_object();
}

void ModelReader::write_tensors(size_t first, size_t count, JsonWriter& out) const {
  const auto batch = std::span(table_.all()).subspan(first, std::min(count, table_.all().size() - first));
  out.begin_object().key("stored").begin_array();
  for (const auto& tensor : batch) write_tensor(*tensor, out);
  out.end_array().key("logical").begin_array();
  for (size_t i = 0; i < batch.size(); ++i) {
    if (batch[i]->logical) {
      write_tensor(*batch[i]->logical, out);
    } else if (!batch[i]->is_companion) {
      out.size(i);
    }
  }
  out.end_array().end_object();
}

}  // namespace tensorferry::format
