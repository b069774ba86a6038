// A tensor whose location, size and companions are known to agree.
#pragma once

#include "codec/storage.h"

namespace tensorferry {

inline constexpr std::array kCompanionRoles = {"scales",     "biases",      "zeroPoints",
                                               "groupIndex", "globalScale", "shape"};

struct StoredTensor : Storage {
  std::string name;
};

/// Reads a location, and holds it to the `byteLength` of bytes in hand: `{ location, byteLength? }`.
Result<Location> parse_sized_location(Json described, std::string_view name);

/// Reads `{ [role]: { location, byteLength? } }`. `in_hand` is null unless their bytes can be read now.
Result<std::vector<GivenCompanion>> parse_companions(Json described, const Location& weight,
                                                     const Inputs* in_hand);

}  // namespace tensorferry
