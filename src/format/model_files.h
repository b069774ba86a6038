// The files of a model that is being opened, and which of their bytes are needed next.
#pragma once

#include <unordered_map>

#include "format/file_reader.h"

namespace tensorferry::format {

/// A run of a file's data that holds small tensors, whose content is needed to describe others.
struct ContentRead {
  size_t file = 0;
  Range bytes;
  std::vector<const Tensor*> tensors;
};

class ModelFiles {
 public:
  /// File 0 is the entry. `listing` is empty where the files beside it can only be guessed at.
  ModelFiles(std::string entry, std::vector<std::string> listing);

  FileReader& operator[](size_t index) const { return *files_[index]; }
  [[nodiscard]] FileReader& entry() const { return *files_[0]; }
  [[nodiscard]] FileReader& last() const { return *files_.back(); }

  /// The entry's folder within the listing, with its last slash. Names below are relative to it.
  [[nodiscard]] std::string_view folder() const { return has_listing() ? folder_of(entry().path) : ""; }
  [[nodiscard]] std::string_view name_of(size_t index) const;
  [[nodiscard]] bool has_listing() const { return !listing_.empty(); }
  [[nodiscard]] const std::vector<std::string>& listing() const { return listing_; }
  [[nodiscard]] bool is_listed(std::string_view name) const;
  /// False only if a listing shows that it is not there.
  [[nodiscard]] bool may_have(std::string_view name) const { return !has_listing() || is_listed(name); }

  /// The index of a file. The first request for it adds it to the round.
  size_t request(std::string_view name, FileKind kind, Tolerance tolerance);
  /// Adds the content of a small tensor of a file to the round, unless the source cannot go that far and
  /// back. Call it in file order.
  void request_content(size_t file, const Tensor& tensor);

  /// The files and contents of this round, which may all be read at the same time.
  std::vector<size_t> round;
  std::vector<ContentRead> contents;

 private:
  std::vector<std::unique_ptr<FileReader>> files_;
  std::vector<std::string> listing_;  ///< Sorted.
  std::unordered_map<std::string_view, uint32_t> by_path_;
};

}  // namespace tensorferry::format
