// The codebooks of the IQ types, stored once for C++ and WGSL.
#pragma once

#include <cstdint>
#include <span>

namespace tensorferry {

/// In the order of codebook_data.inc.
enum class Codebook : uint8_t { Iq2Xxs, Iq2Xs, Iq2S, Iq1, Iq3Xxs, Iq3S, Iq4, None };

/// IQ1 and IQ2 entries hold eight 2-bit ranks and IQ3 entries four 4-bit ranks, lowest bits first; a rank
/// picks one of the type's few levels. The IQ4 book is its 16 levels, as signed bytes.
std::span<const uint16_t> packed_codebook(Codebook codebook);

}  // namespace tensorferry
