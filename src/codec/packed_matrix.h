// Where each element of a tensor lies in its stored bytes.
#pragma once

#include <algorithm>

#include "core/result.h"
#include "core/sizes.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// The stored bytes that a load works from: input 0 is the tensor's own, and the rest are its companions'.
class Inputs {
 public:
  virtual ~Inputs() = default;
  virtual void read(uint32_t input, Range bytes, void* to) const = 0;
};

/// Elements are numbered row by row, without padding.
struct PackedMatrix {
  enum class Order : uint8_t {
    Flat,        ///< One run of blocks, which may cross the ends of rows.
    PaddedRows,  ///< Each row starts a block, `row_bytes` after the last.
    /// Each 32-bit word holds the codes of one column in consecutive rows, lowest bits first. A 3-bit code
    /// may run on into that column's next word, which is `columns` words further.
    DownRows,
  };

  [[nodiscard]] uint64_t elements() const { return rows * columns; }
  [[nodiscard]] uint32_t code_bits() const { return dtype->block_bytes * 8 / dtype->block_size; }
  /// Absent if too large.
  [[nodiscard]] std::optional<uint64_t> byte_size() const;
  /// Rows can be cut apart, as stored, at multiples of this.
  [[nodiscard]] uint64_t row_unit() const;
  /// The offset of the row's first byte, or of the first word with bits of it. Not for Flat order.
  [[nodiscard]] uint64_t row_offset(uint64_t row) const;
  /// The bytes of whole rows, from a multiple of row_unit().
  [[nodiscard]] Range bytes_of_rows(Range row_range) const;
  /// The bytes that decoding a non-empty range needs.
  [[nodiscard]] Range bytes_of(Range range) const;

  /// Reads bytes_of(range) into `scratch`, little-endian.
  void fetch(const Inputs& inputs, Range range, std::vector<uint8_t>& scratch) const;
  /// Decodes the range from what fetch() gave for it.
  void decode_fetched(const uint8_t* fetched, Range range, float* out) const;
  /// Fetches and decodes the range.
  void decode(const Inputs& inputs, Range range, std::vector<uint8_t>& scratch, float* out) const;

  const Dtype* dtype = nullptr;
  uint64_t rows = 0;
  uint64_t columns = 0;
  Order order = Order::Flat;
  uint64_t row_bytes = 0;
  bool big_endian = false;
  uint32_t input = 0;
};

/// Calls `visit(row, column, count, done)` for the part of each row that a range covers.
void for_each_row(Range range, uint64_t columns, auto visit) {
  uint64_t row = range.first / columns;
  uint64_t column = range.first % columns;
  for (size_t done = 0; done < range.count; ++row, column = 0) {
    const auto count = static_cast<size_t>(std::min(range.count - done, columns - column));
    visit(row, static_cast<size_t>(column), count, done);
    done += count;
  }
}

}  // namespace tensorferry
