// Tells a file's kind from its first bytes.
#pragma once

#include "core/result.h"

namespace tensorferry::format {

enum class FileKind : uint8_t { Gguf, Safetensors, Json };

inline constexpr size_t kSniffBytes = 32;

/// `start` is the first kSniffBytes bytes, or all of a shorter file. The error says what the file is instead.
Result<FileKind> sniff(std::string_view start);

}  // namespace tensorferry::format
