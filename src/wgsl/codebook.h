// The tables in which shaders look codes up.
#pragma once

#include "core/bytes.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// The words that `tf_codebook_word` reads for a type: its packed_codebook(), or the 16 floats of NF4 or FP4.
/// Empty for the other types.
Bytes codebook_words(const Dtype& dtype);

}  // namespace tensorferry
