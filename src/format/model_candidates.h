// The models that the names in a listing suggest.
#pragma once

#include "format/model_choice.h"

namespace tensorferry::format {

/// Which model of a folder is meant when nothing else is said: the first, as in Transformers.
enum class Precedence : uint8_t {
  UsualFile,   ///< `model.safetensors`
  UsualIndex,  ///< `model.safetensors.index.json`
  Index,
  Gguf,
  Safetensors,
  GgufAccessory,  ///< A projector or an importance matrix, which goes with another model.
  Manifest,
};

struct Candidate : ModelChoice {
  Precedence precedence = Precedence::Manifest;
  std::string folder;  ///< With its last slash.
  std::string stem;
};

std::vector<Candidate> find_candidates(std::span<const std::string> listing);

/// Also true of what is in a hidden folder, such as `.cache` or `.git`.
bool is_hidden(std::string_view path);

}  // namespace tensorferry::format
