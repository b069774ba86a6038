// Names one pipeline of shaders/decode.wgsl.
#pragma once

#include <array>

#include "dtype/dtype.h"

namespace tensorferry {

/// The entry points of shaders/decode.wgsl.
enum class Entry : uint8_t { Aligned, Ragged, Tail, Lines };

struct ShaderKernel {
  static ShaderKernel with_key(uint32_t key) {
    return {&all_dtypes()[key / 8], static_cast<Entry>(key / 2 % 4), key % 2 != 0};
  }

  /// A number for it, under which JavaScript keeps its pipeline.
  [[nodiscard]] uint32_t key() const {
    const auto type = static_cast<uint32_t>(dtype - all_dtypes().data());
    return type * 8 + static_cast<uint32_t>(entry) * 2 + (scaled ? 1 : 0);
  }

  [[nodiscard]] const char* entry_name() const {
    return std::array{"decode_aligned", "decode_ragged", "write_tail",
                      "write_lines"}[static_cast<size_t>(entry)];
  }

  const Dtype* dtype = nullptr;
  Entry entry = Entry::Aligned;
  bool scaled = false;  ///< With the code for companions.
};

}  // namespace tensorferry
