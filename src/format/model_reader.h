// Finds a model's files and tensors. It does no I/O: it says which files and bytes it needs, round by round.
// No call takes more than a few milliseconds for a header of ordinary size, so that a page stays responsive.
#pragma once

#include "format/assembly.h"
#include "format/model_choice.h"

namespace tensorferry::format {

class ModelReader {
 public:
  Status start(OpenRequest request);

  /// What this round needs. It may be nothing.
  [[nodiscard]] const ModelFiles& files() const { return opening_->files; }
  /// FileReader::supply, within a limit for all of the model's headers together.
  Status supply(size_t file, Bytes bytes, SourceFacts facts);
  /// FileReader::supply_nothing, which notes a shard whose absence ends the opening.
  bool supply_nothing(size_t file, bool refused, std::string message);
  /// Answers one of `files().contents`.
  Status supply_content(size_t read, Bytes bytes);
  /// Starts the next round, once this one has been answered and no file is parsing.
  Status advance();

  [[nodiscard]] bool complete() const { return assembly_ && assembly_->complete(); }
  [[nodiscard]] Catalog& catalog() { return opening_->catalog; }

  // What an error has to offer.
  [[nodiscard]] const std::vector<ModelChoice>& choices() const { return choices_; }
  [[nodiscard]] std::span<const std::string> missing() const;

 private:
  Status choose_assembly();
  Status count_bytes(uint64_t added);

  std::unique_ptr<Opening> opening_;
  std::unique_ptr<Assembly> assembly_;
  std::vector<ModelChoice> choices_;
  uint64_t header_bytes_ = 0;
};

}  // namespace tensorferry::format
