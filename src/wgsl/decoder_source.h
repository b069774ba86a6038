// WGSL that decodes one type from an array of words: for our own kernel, and for wgslDecoder().
#pragma once

#include "wgsl/shader_text.h"

namespace tensorferry {

/// shaders/decode.wgsl for a type that has a snippet. `scaled`: with the code for companions.
std::string kernel_source(const Dtype& dtype, bool scaled);

/// Defines tf_decode8, tf_decode and tf_multiply. The text reads the `array<u32>` called `buffer`, holds its
/// codebook as a constant, and starts each name with `prefix` in place of "tf".
Result<std::string> decoder_source(const Dtype& dtype, std::string_view buffer, std::string_view prefix);

}  // namespace tensorferry
