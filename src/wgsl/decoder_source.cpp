#include "wgsl/decoder_source.h"

#include "wgsl/codebook.h"

namespace tensorferry {
namespace {

ShaderText decoder_text(const Dtype& dtype) {
  ShaderText text;
  text.include_type(dtype, dtype.wgsl);
  text.include("decoder");
  return text;
}

void append_codebook(ShaderText& text, const Dtype& dtype) {
  const Bytes words = codebook_words(dtype);
  if (words.empty()) return;
  text.append({"const tf_codebook = array<u32, ", words.size() / 4, ">("});
  for (size_t at = 0; at < words.size(); at += 4) text.append({load<uint32_t>(&words[at]), "u,"});
  text.append({");\nfn tf_codebook_word(index: u32) -> u32 { return tf_codebook[index]; }\n"});
}

}  // namespace

std::string kernel_source(const Dtype& dtype, bool scaled) {
  ShaderText text = decoder_text(dtype);
  text.set("is_scaled", scaled ? 1 : 0);
  text.include("decode");
  return text.with_prefix("tf");
}

Result<std::string> decoder_source(const Dtype& dtype, std::string_view buffer, std::string_view prefix) {
  if (dtype.wgsl == nullptr) {
    return fail(
        ErrorCode::UnsupportedDtype,
        {dtype.name, " has no WGSL decoder. Floats, quantized types and integers of up to 8 bits have one."});
  }
  TF_CHECK(check_identifier("buffer", buffer));
  TF_CHECK(check_identifier("prefix", prefix));

  ShaderText text = decoder_text(dtype);
  append_codebook(text, dtype);
  // The parameter takes its name from the buffer, so that it cannot hide it.
  return concat({text.with_prefix(prefix), "fn ", prefix, "_memory(", buffer, "_index: u32) -> u32 { return ",
                 buffer, "[", buffer, "_index]; }\n"});
}

}  // namespace tensorferry
