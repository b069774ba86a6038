// Finds a model's files and tensors. It does no I/O: it says which files and bytes it needs, round by round.
#pragma once

#include "format/file_reader.h"
#include "format/manifest.h"

namespace tensorferry::format {

class ModelReader {
 public:
  /// `request` has `entry`, the name of the caller's file, or `listing`, the paths to choose from. Its
  /// `config`, if any, is the text of a config.json.
  Status start(Json request);

  /// The files of this round, by index. They may be read at the same time. None when the model is complete.
  [[nodiscard]] const std::vector<size_t>& round() const { return round_; }
  [[nodiscard]] FileReader& file(size_t index) const { return *files_[index]; }
  /// FileReader::supply, within a limit for all of the model's headers together.
  Status supply(size_t index, Bytes bytes, SourceFacts facts);
  /// Moves on, once no file of this round has a next read.
  Status advance();

  // For a complete model.
  [[nodiscard]] const TensorTable& tensors() const { return table_; }
  /// Writes everything but the tensors, as `Summary` in js/catalog/reader.ts.
  void write_summary(JsonWriter& out) const;
  /// Writes up to `count` stored tensors from `first`, and the logical ones among them, as `Batch` there.
  void write_tensors(size_t first, size_t count, JsonWriter& out) const;

 private:
  using Step = Status (ModelReader::*)();

  /// Adds a file beside the entry to the round.
  size_t request_file(std::string_view name, FileKind kind, bool optional = false);
  [[nodiscard]] FileReader& entry() const { return file(0); }
  [[nodiscard]] FileReader& last_file() const { return *files_.back(); }

  // Each step runs when the files that the one before asked for are there, and may set `next_`.
  Status after_entry();
  Status request_gguf_shards();
  Status after_gguf_shards();
  Status after_index_lookup();
  Status request_indexed_shards(size_t index);
  Status after_safetensors_shards();
  Status after_settings();
  Status open_manifest();
  Status after_manifest_tensors();

  /// Checks that each tensor is where the index says, and drops its copies in other shards.
  Status apply_index(Json weight_map);
  Status collect_tensors();
  /// The entry's folder within a listing, with its last slash.
  [[nodiscard]] std::string_view folder() const;
  [[nodiscard]] std::vector<Json> shard_metadata() const;
  void write_metadata(JsonWriter& out) const;

  std::vector<std::unique_ptr<FileReader>> files_;
  std::vector<size_t> round_;
  Step next_ = nullptr;
  bool from_listing_ = false;
  uint64_t header_bytes_ = 0;
  std::unique_ptr<JsonDocument> config_;
  size_t settings_files_tried_ = 0;

  std::vector<size_t> shard_files_;     ///< The files with headers that hold the tensors, by shard index.
  std::vector<Shard> manifest_shards_;  ///< Or those without.
  std::optional<size_t> index_file_;
  TensorTable table_;
};

}  // namespace tensorferry::format
