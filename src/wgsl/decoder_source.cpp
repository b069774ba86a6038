#include "wgsl/decoder_source.h"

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

/// Appends a file after those that its first lines name as `#include stem`.
void append_with_includes(std::string& source,
                          std::string_view stem) {  // NOLINT(misc-no-recursion): over our own files.
  constexpr std::string_view kInclude = "#include ";
  std::string_view text = shader_text(stem);
  while (text.starts_with(kInclude)) {
    const size_t end = text.find('\n');
    append_with_includes(source, text.substr(kInclude.size(), end - kInclude.size()));
    text.remove_prefix(end + 1);
  }
  source += text;
}

std::string codebook_source(Codebook codebook) {
  const auto entries = packed_codebook(codebook);
  if (entries.empty()) return {};
  std::string source = concat({"const tf_codebook = array<u32, ", entries.size() / 2, ">("});
  for (size_t i = 0; i < entries.size(); i += 2)
    source += concat({entries[i] | (uint32_t{entries[i + 1]} << 16), ","});
  return source + ");\nfn tf_codebook_word(index: u32) -> u32 { return tf_codebook[index]; }\n";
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

}  // namespace

std::string_view shader_text(std::string_view stem) {
  for (const Shader& shader : kShaders) {
    if (shader.stem == stem) return shader.text;
  }
  return {};
}

std::string decoder_source(const Dtype& dtype) {
  const uint32_t values = std::max(dtype.block_size, kGroupValues);
  std::string source =
      concat({"const tf_group_count = ", values / kGroupValues,
              "u;\nconst tf_block_bytes = ", dtype.covering_bytes(values), "u;\n", shader_text("common")});
  append_with_includes(source, dtype.wgsl);
  return source;
}

Result<std::string> standalone_decoder_source(const Dtype& dtype, std::string_view buffer,
                                              std::string_view prefix) {
  if (dtype.wgsl == nullptr) {
    return fail(
        ErrorCode::UnsupportedDtype,
        {dtype.name, " has no WGSL decoder. Floats, quantized types and integers of up to 8 bits have one."});
  }
  TF_CHECK(check_identifier("buffer", buffer));
  TF_CHECK(check_identifier("prefix", prefix));

  const std::string text = decoder_source(dtype) + codebook_source(dtype.codebook);
  std::string source;
  size_t done = 0;
  for (size_t name = text.find("tf_"); name != std::string::npos; name = text.find("tf_", done)) {
    source.append(text, done, name - done).append(prefix);
    done = name + 2;
  }
  source.append(text, done);
  // The parameter takes its name from the buffer, so that it cannot hide it.
  return source + concat({"fn ", prefix, "_word(", buffer, "_index: u32) -> u32 { return ", buffer, "[",
                          buffer, "_index]; }\n"});
}

}  // namespace tensorferry
