#include "wgsl/shader_text.h"

#include <algorithm>

#include "core/text.h"

namespace tensorferry {
namespace {

struct Shader {
  std::string_view stem;
  std::string_view text;
};

constexpr Shader kShaders[] = {
#include "shaders.inc"
};

constexpr uint32_t kGroupValues = 8;

/// Removes the text up to the first `separator`, and that too. Returns the former.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

uint64_t whole_number(std::string_view digits) {
  uint64_t number = 0;
  for (const char digit : digits) number = number * 10 + (digit - '0');
  return number;
}

}  // namespace

void ShaderText::set(std::string_view name, uint64_t value) {
  settings_.push_back({std::string(name), value});
  append({"const tf_", name, " = ", value, "u;\n"});
}

uint64_t ShaderText::get(std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  return found == settings_.end() ? 0 : found->value;
}

void ShaderText::include(std::string_view stem) {  // NOLINT(misc-no-recursion): over our own files.
  std::string_view rest = std::ranges::find(kShaders, stem, &Shader::stem)->text;
  uint32_t failed_tests = 0;  // A bit for each open #if, the innermost lowest: set where lines are dropped.
  while (!rest.empty()) {
    const std::string_view line = take_until(rest, '\n');
    std::string_view arguments = line;
    const std::string_view directive = take_until(arguments, ' ');
    if (directive == "#if") {
      failed_tests = failed_tests * 2 + (get(arguments) == 0 ? 1 : 0);
    } else if (directive == "#else") {
      failed_tests ^= 1U;
    } else if (directive == "#endif") {
      failed_tests /= 2;
    } else if (failed_tests != 0 || line.empty()) {
      continue;
    } else if (directive == "#include") {
      include(arguments);
    } else if (directive == "#define") {
      const std::string_view name = take_until(arguments, ' ');
      set(name, whole_number(arguments));
    } else if (directive == "#repeat") {
      const std::string_view body = take_until(rest, '\n');
      for (uint64_t i = 0; i < get(arguments); ++i) append({replaced(body, "$", concat({i, "u"})), "\n"});
    } else {
      append({line, "\n"});
    }
  }
}

void ShaderText::include_type(const Dtype& dtype, std::string_view stem) {
  const uint32_t block_values = std::max(dtype.block_size, kGroupValues);
  set("block_values", block_values);
  set("block_bytes", dtype.covering_bytes(block_values));
  include(stem);
  if (get("part_values") == 0) set("part_values", block_values);
  include("values");
}

void ShaderText::append_inner(const ShaderText& inner, std::string_view name) {
  text_ += replaced(inner.text_, "tf_", concat({"tf_", name, "_"}));
}

std::string ShaderText::with_prefix(std::string_view prefix) const {
  return replaced(replaced(text_, kOuterPrefix, "tf_"), "tf_", concat({prefix, "_"}));
}

Status check_identifier(std::string_view option, std::string_view name) {
  const auto is_letter = [](char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; };
  const auto continues = [&](char c) { return is_letter(c) || c == '_' || (c >= '0' && c <= '9'); };
  const bool starts_well =
      !name.empty() && (is_letter(name[0]) || (name[0] == '_' && name.size() > 1 && name[1] != '_'));
  if (starts_well && std::ranges::all_of(name, continues)) return {};
  return fail(ErrorCode::InvalidArgument,
              {"`", option, "` must be a WGSL identifier of ASCII letters, digits and underscores, not ",
               Quoted{name}, "."});
}

}  // namespace tensorferry
