// A tensor whose location, size and companions are known to agree.
#pragma once

#include "codec/scaling.h"

namespace tensorferry {

inline constexpr std::array kCompanionRoles = {"scales",     "biases",      "zeroPoints",
                                               "groupIndex", "globalScale", "shape"};

/// Where an element is stored. A block is the values that share a scale, or else the type's own block.
struct ElementPlace {
  uint64_t block = 0;
  uint64_t index_in_block = 0;
  uint64_t byte_offset = 0;  ///< Of the smallest run of whole bytes that holds the element.
};

struct StoredTensor {
  /// Whether rows matter to decoding.
  [[nodiscard]] bool has_rows() const;
  /// The rows that a non-empty range touches; the one row 0 where rows do not matter.
  [[nodiscard]] Range rows_of(Range range) const;
  /// The bytes that decoding a non-empty range needs, the tensor's own first.
  [[nodiscard]] std::vector<Need> needs(Range range) const;
  [[nodiscard]] ElementPlace locate(uint64_t element) const;

  std::string name;
  PackedMatrix codes;
  std::unique_ptr<Scaling> scaling;
};

/// Reads a location, and holds it to the `byteLength` of bytes in hand: `{ location, byteLength? }`.
Result<Location> parse_sized_location(Json described, std::string_view name);

/// Reads `{ [role]: { location, byteLength? } }`. `in_hand` is null unless their bytes can be read now.
Result<std::vector<GivenCompanion>> parse_companions(Json described, const Location& weight,
                                                     const Inputs* in_hand);

}  // namespace tensorferry
