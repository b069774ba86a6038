// What the names of a model's files say.
#pragma once

#include "core/json.h"

namespace tensorferry::format {

/// A name of the form `<prefix>-00001-of-00003<extension>`, as a view of it.
struct ShardName {
  std::string_view prefix;
  std::string_view extension;
  uint32_t number = 0;  ///< From 1.
  uint32_t count = 0;

  static std::optional<ShardName> parse(std::string_view path);
  [[nodiscard]] std::string with_number(uint32_t other) const;
};

/// The path to start from, among those of a folder or of dropped files. Several models are an error.
Result<std::string_view> choose_entry(Json listing);

}  // namespace tensorferry::format
