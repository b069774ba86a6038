// Assembles WGSL from the files under shaders/, which are embedded at build time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// Stands for `tf_` in a name that append_inner() must leave alone.
inline constexpr const char* kOuterPrefix = "outer_";

/// WGSL in which every name starts with `tf_`, and the settings that shaped it. WGSL has no preprocessor, so
/// the files may hold these lines:
///
///     #include stem        the file of that name
///     #define name 32      set(name, 32)
///     #if name             lines that are kept if the setting is not 0; then #else, and #endif
///     #repeat name         the next line, that many times, with its `$` replaced by 0, 1 and so on
class ShaderText {
 public:
  /// Records a setting, and declares it as the constant `tf_<name>`. Each is set once, before it is tested.
  void set(std::string_view name, uint64_t value);
  /// 0 for a setting that was never set.
  [[nodiscard]] uint64_t get(std::string_view name) const;

  void append(TextParts parts) { text_ += concat(parts); }
  /// Appends the file with that name and the extension .wgsl, without its comments.
  void include(std::string_view stem);
  /// Appends a type's snippet and what it is built on, which defines `tf_eight`. shaders/common/readers.wgsl
  /// says what is left to add; a type with a codebook also needs `tf_codebook_word(index: u32) -> u32`.
  void include_type(const Dtype& dtype, std::string_view stem);

  /// Appends another text, whose names become `tf_<name>_...`. It spells a name of this one with
  /// kOuterPrefix.
  void append_inner(const ShaderText& inner, std::string_view name);

  /// The text, with `prefix` in place of "tf" in each name.
  [[nodiscard]] std::string with_prefix(std::string_view prefix) const;

 private:
  struct Setting {
    std::string name;
    uint64_t value = 0;
  };

  std::string text_;
  std::vector<Setting> settings_;
};

/// Fails unless the value of that option can be a name in WGSL.
Status check_identifier(std::string_view option, std::string_view name);

}  // namespace tensorferry
