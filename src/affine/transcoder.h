// Rewrites a weight's stored rows in the affine form. The codes are moved, never requantized.
#pragma once

#include <array>

#include "affine/layout.h"
#include "core/bytes.h"

namespace tensorferry {

/// A rectangle of one of the form's arrays: the same run of bytes in each of some rows. It is whole words
/// wide.
struct AffineTile {
  Range rows;
  Range bytes_in_row;
  std::vector<uint8_t> bytes;  ///< Row by row, with nothing between.
};

/// It keeps its memory from call to call.
class AffineTranscoder {
 public:
  /// Works on whole stored rows, from the bytes that Storage::needs() lists for them. They give whole rows of
  /// the form or, if it transposes, a piece of every row; a band that starts no group gives no scales.
  Status transcode(const Storage& storage, const AffineLayout& layout, Range stored_rows,
                   const Inputs& inputs);

  /// What the last call gave.
  [[nodiscard]] const AffineTile& tile(AffinePart part) const { return tiles_[static_cast<size_t>(part)]; }

 private:
  struct Band;

  std::array<AffineTile, 3> tiles_;
  ScaleGrid grid_;
  std::vector<uint8_t> stored_;
  std::vector<uint8_t> codes_;
  std::vector<float> floats_;
};

}  // namespace tensorferry
