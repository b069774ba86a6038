// The uniform block of shaders/decode.wgsl.
#pragma once

#include <cstdint>

namespace tensorferry {

/// Tables are given as word indices into the staging buffer; ScaleGrid says what they hold.
struct Task {
  static constexpr uint32_t kAbsent = UINT32_MAX;
  static constexpr uint32_t kToF16 = 1;
  static constexpr uint32_t kThroughF16 = 2;
  static constexpr uint32_t kDownRows = 4;
  static constexpr uint32_t kEightShareACell = 8;

  uint32_t count = 0;     ///< Values to decode, or bytes of `tail` to write.
  uint32_t out_word = 0;  ///< The first output word, from the start of the binding.
  uint32_t flags = 0;
  uint32_t job = 0;
  /// The byte address of the first block, or of the first row; it may have wrapped below 0.
  uint32_t codes = 0;
  uint32_t codebook = kAbsent;
  uint32_t row_bytes = 0;  ///< 0 unless rows are padded.
  uint32_t skip = 0;       ///< Values to skip in the first block, or rows since a word began with a code.
  uint32_t first_column = 0;
  uint32_t columns = 0;  ///< 0 where rows do not matter.
  uint32_t scales = kAbsent;
  uint32_t zeros = kAbsent;
  uint32_t biases = kAbsent;
  uint32_t row_cells = kAbsent;
  uint32_t row_factors = kAbsent;
  uint32_t column_groups = kAbsent;
  uint32_t block_columns = 1;
  float zero = 0;
  float factor = 1;
  uint32_t tail = 0;
};

}  // namespace tensorferry
