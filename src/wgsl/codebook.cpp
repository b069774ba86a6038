#include "wgsl/codebook.h"

#include "dtype/levels.h"

namespace tensorferry {

Bytes codebook_words(const Dtype& dtype) {
  static const Levels nf4 = levels_of(*find_dtype("NF4"));
  static const Levels fp4 = levels_of(*find_dtype("FP4"));
  if (dtype.name == "NF4") return bytes_of(std::span<const float>(nf4));
  if (dtype.name == "FP4") return bytes_of(std::span<const float>(fp4));
  return bytes_of(packed_codebook(dtype.codebook));
}

}  // namespace tensorferry
