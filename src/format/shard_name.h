// The numbers in the names of shards.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorferry::format {

/// The last part of a path.
constexpr std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
/// What comes before that: nothing, or a folder and a slash.
constexpr std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

/// A path such as `model-00001-of-00003.safetensors`, as a view of it. Either number may have any count of
/// digits, `_of_` may join them, and the first shard may be number 0.
struct ShardName {
  std::string_view before;  ///< `model-`
  std::string_view after;   ///< `-of-00003.safetensors`
  std::string_view ending;  ///< `.safetensors`
  uint32_t number = 0;
  uint32_t count = 0;
  size_t digits = 0;  ///< Of the number.

  static std::optional<ShardName> parse(std::string_view path);

  /// The path of another shard, its number padded with zeros to as many digits as this one's.
  [[nodiscard]] std::string with_number(uint32_t other) const;
  /// The same without padding, where this name cannot show whether there is any, as `m-10-of-12` cannot.
  [[nodiscard]] std::optional<std::string> unpadded(uint32_t other) const;
  /// `model.safetensors`
  [[nodiscard]] std::string without_numbers() const;
  [[nodiscard]] bool same_series(const ShardName& other) const {
    return before == other.before && after == other.after;
  }
};

/// The numbers that a series lacks. `present` has an entry for each number from 0 to the count. A series is
/// whole from 1 to the count or from 0 to one less, and may have both ends, as gpt-oss has.
std::vector<uint32_t> missing_numbers(const std::vector<bool>& present);

}  // namespace tensorferry::format
