// Assembles WGSL from the files under shaders/, which are embedded at build time.
#pragma once

#include <string>
#include <string_view>

#include "core/result.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// The file with that name and the extension .wgsl, without its comments. Empty if there is none.
std::string_view shader_text(std::string_view stem);

/// Defines tf_decode8, tf_decode and tf_multiply for a type that has a snippet. The user of the text adds
/// `fn tf_word(index: u32) -> u32`, a word of the weights, and, for a type with a codebook,
/// `fn tf_codebook_word(index: u32) -> u32`, a word of its packed_codebook().
std::string decoder_source(const Dtype& dtype);

/// decoder_source() with nothing left to add: it reads the `array<u32>` called `buffer`, holds its codebook
/// as a constant, and starts each name with `prefix` in place of "tf".
Result<std::string> standalone_decoder_source(const Dtype& dtype, std::string_view buffer,
                                              std::string_view prefix);

}  // namespace tensorferry
