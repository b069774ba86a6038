// A model's quantization settings, and the parts of them that several writers share.
#pragma once

#include <unordered_map>

#include "core/json.h"
#include "scheme/scale_grid.h"

namespace tensorferry::scheme {

/// A weight is tried against at most this many stated settings that it cannot be matched with by name, so
/// that time stays linear. Real models have two or three.
inline constexpr size_t kMostAlternatives = 64;

/// The members of a JSON object that may be too large to search one by one.
class IndexedObject {
 public:
  explicit IndexedObject(Json object = {});
  Json operator[](std::string_view key) const;

 private:
  std::unordered_map<std::string_view, Json> members_;
};

/// One entry of `config_groups`, which compressed-tensors defined and other writers follow.
struct WeightGroup {
  std::string_view format;
  Block block{0, 0};          ///< The values that share a scale, where a size is stated.
  uint64_t integer_bits = 0;  ///< 0 for floats.
  bool asymmetric = false;
  bool reordered = false;  ///< Its weights have a group index.
  bool operator==(const WeightGroup&) const = default;
};

class Settings {
 public:
  /// `root` is absent for a model that declares no quantization.
  explicit Settings(Json root);

  explicit operator bool() const { return static_cast<bool>(root_); }
  Json operator[](std::string_view key) const { return members_[key]; }
  [[nodiscard]] Json root() const { return root_; }
  /// In lower case. Empty where the writer states none, as MLX and older side files do.
  [[nodiscard]] const std::string& method() const { return method_; }

  /// The group that names the module, or else all those that choose by class or by pattern.
  [[nodiscard]] std::span<const WeightGroup> groups_of(std::string_view module) const;
  /// The sizes that are stated for the blocks of the module's weight.
  [[nodiscard]] std::vector<Block> blocks_of(std::string_view module) const;

  /// Fails for a setting that is there but could not be read, and so would pass for its default.
  [[nodiscard]] Status check_kinds() const;
  /// Fails for a setting of any writer that changes what stored weights mean: a rotation, a swizzle or a
  /// sparse format.
  [[nodiscard]] Status check_plain_order() const;

 private:
  void read_group(Json stated);

  Json root_;
  IndexedObject members_;
  std::string method_;
  Block model_block_{0, 0};
  std::unordered_map<std::string_view, WeightGroup> named_groups_;
  std::vector<WeightGroup> general_groups_;
};

}  // namespace tensorferry::scheme
