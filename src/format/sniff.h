// Tells a file's kind from its first bytes.
#pragma once

#include "core/json.h"

namespace tensorferry::format {

enum class FileKind : uint8_t { Gguf, Safetensors, Json };

inline constexpr size_t kSniffBytes = 32;

/// `start` is the first kSniffBytes bytes, or all of a shorter file. The error says what the file is instead.
Result<FileKind> sniff(std::string_view start, std::string_view name);

bool is_blank(std::string_view text);
bool is_web_page(std::string_view start);

/// What a file of another format is, by its name alone, with the remedy. Null if the name does not say.
const char* foreign_format(std::string_view name);

/// The same for a JSON file, by its content.
const char* foreign_format(Json root);

}  // namespace tensorferry::format
