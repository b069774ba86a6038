// Puts a model together from its files. Each format has its own kind of assembly.
#pragma once

#include "format/catalog.h"
#include "format/model_files.h"
#include "tensor/role.h"

namespace tensorferry::format {

/// What an assembly works on.
struct Opening {
  ModelFiles files;
  bool partial = false;
  std::unique_ptr<JsonDocument> config;  ///< The caller's.
  TensorTable table;
  Catalog catalog;
  std::vector<std::string> missing;  ///< The shards that were not found.
};

/// A chain of stages. Each is short, may ask for files, and names the stage that runs once they are there.
class Assembly {
 public:
  explicit Assembly(Opening& opening) : opening_(opening), files_(opening.files) {}
  virtual ~Assembly() = default;

  [[nodiscard]] bool complete() const { return next_ == nullptr && to_visit_.count == 0; }
  /// Runs the next stage, or the next part of a long one.
  Status advance();

 protected:
  template <class Self>
  void then(Status (Self::*stage)()) {
    next_ = static_cast<Stage>(stage);
  }
  /// Has `visit` called for each number below `count` before the next stage, over as many calls as it takes.
  template <class Self>
  void for_each(size_t count, Status (Self::*visit)(size_t)) {
    visit_ = static_cast<Visit>(visit);
    to_visit_ = {0, count};
  }

  void warn(TextParts message) { opening_.catalog.warnings.push_back(concat(message)); }

  /// Asks for the shards that are numbered like `name`, from `first_number`.
  void request_series(const ShardName& name, FileKind kind, uint32_t first_number);
  /// Those that were found, in order. The rest become `Opening::missing`.
  std::vector<size_t> found_series(const ShardName& name);
  /// NotFound, if shards are missing and the caller wants the whole model.
  [[nodiscard]] Status require_whole() const;

  /// Makes these files the model's shards, and their tensors the table, before the next stage.
  Status collect_tensors(std::span<const size_t> shard_files);
  /// Makes the table searchable before the next stage.
  void set_table(Tensors stored);
  /// For a stored tensor whose name an earlier one has.
  virtual Status repeated_name(const Tensor& tensor);
  /// The last stage of a format whose files state no roles.
  Status finish_with_roles();

  Opening& opening_;
  ModelFiles& files_;

 private:
  using Stage = Status (Assembly::*)();
  using Visit = Status (Assembly::*)(size_t);

  Status index_name(size_t tensor);
  Status set_role(size_t tensor);

  Stage next_ = nullptr;
  Visit visit_ = nullptr;
  Range to_visit_;
  std::vector<std::vector<size_t>>
      series_;  ///< By shard number, the files that were asked for as that shard.
  RoleFinder roles_;
};

std::unique_ptr<Assembly> gguf_assembly(Opening& opening);
/// The entry is a safetensors file or an index.
std::unique_ptr<Assembly> safetensors_assembly(Opening& opening);
std::unique_ptr<Assembly> manifest_assembly(Opening& opening);

}  // namespace tensorferry::format
