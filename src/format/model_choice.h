// Picks one model from the files of a folder, a drop or a repository. docs/formats.md gives the rules.
#pragma once

#include <span>
#include <vector>

#include "core/result.h"

namespace tensorferry::format {

/// One of the models among some files.
struct ModelChoice {
  std::string variant;  ///< Picks this one and no other.
  std::string path;     ///< The file to start from.
  std::vector<std::string> files;
};

/// The path to start from. Where `variant`, which may be empty, leaves several models or none, that is an
/// error, and `choices` has those to choose from.
Result<std::string> choose_model(std::span<const std::string> listing, std::string_view variant,
                                 std::vector<ModelChoice>& choices);

}  // namespace tensorferry::format
