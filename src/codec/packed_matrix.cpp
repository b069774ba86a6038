#include "codec/packed_matrix.h"

#include <numeric>

#include "codec/scale_kernels.h"

namespace tensorferry {

using enum PackedMatrix::Order;

std::optional<uint64_t> PackedMatrix::byte_size() const {
  if (order == Flat) return checked_multiply(divide_up(elements(), dtype->block_size), dtype->block_bytes);
  if (order == PaddedRows) return checked_multiply(rows, row_bytes);
  return checked_multiply(divide_up(rows * code_bits(), 32), columns * 4);
}

uint64_t PackedMatrix::row_unit() const {
  if (order == Flat) return dtype->block_size / std::gcd<uint64_t>(dtype->block_size, columns);
  return order == DownRows ? 32 / std::gcd(32U, code_bits()) : 1;
}

uint64_t PackedMatrix::row_offset(uint64_t row) const {
  return order == DownRows ? row * code_bits() / 32 * columns * 4 : row * row_bytes;
}

Range PackedMatrix::bytes_of_rows(Range row_range) const {
  const auto offset = [this](uint64_t row) {
    if (order == Flat) return dtype->covering_bytes(row * columns);
    return order == DownRows ? divide_up(row * code_bits(), 32) * columns * 4 : row * row_bytes;
  };
  return {offset(row_range.first), offset(row_range.end()) - offset(row_range.first)};
}

Range PackedMatrix::bytes_of(Range range) const {
  const auto block_start = [this](uint64_t element) {
    return element / dtype->block_size * dtype->block_bytes;
  };
  const auto between = [](uint64_t first, uint64_t end) { return Range{first, end - first}; };
  if (order == Flat) return between(block_start(range.first), dtype->covering_bytes(range.end()));

  const uint64_t top = row_offset(range.first / columns);
  const uint64_t last_row = range.last() / columns;
  const uint64_t left = range.first % columns;
  if (order == PaddedRows) {
    return between(top + block_start(left),
                   row_offset(last_row) + dtype->covering_bytes(range.last() % columns + 1));
  }
  const uint64_t bottom = (last_row * code_bits() + code_bits() - 1) / 32 * columns * 4;
  return left + range.count <= columns ? between(top + left * 4, bottom + (left + range.count) * 4)
                                       : between(top, bottom + columns * 4);
}

void PackedMatrix::fetch(const Inputs& inputs, Range range, std::vector<uint8_t>& scratch) const {
  const Range bytes = bytes_of(range);
  if (scratch.size() < bytes.count) scratch.resize(bytes.count);
  inputs.read(input, bytes, scratch.data());
  if (big_endian) dtype->swap_byte_order(std::span(scratch).first(bytes.count));
}

void PackedMatrix::decode(const Inputs& inputs, Range range, std::vector<uint8_t>& scratch,
                          float* out) const {
  fetch(inputs, range, scratch);
  decode_fetched(scratch.data(), range, out);
}

void PackedMatrix::decode_fetched(const uint8_t* fetched, Range range, float* out) const {
  const uint32_t block_size = dtype->block_size;
  if (order == Flat) {
    dtype->decode(fetched, range.first % block_size, range.count, out);
    return;
  }
  const uint64_t fetched_from = bytes_of(range).first;
  for_each_row(range, columns, [&](uint64_t row, size_t column, size_t count, size_t done) {
    const uint64_t in_row = order == DownRows ? column * 4 : column / block_size * dtype->block_bytes;
    const uint8_t* from = fetched + (row_offset(row) + in_row - fetched_from);
    if (order == DownRows) {
      unpack_word_field(from, columns * 4, count, row * code_bits() % 32, code_bits(), out + done);
    } else {
      dtype->decode(from, column % block_size, count, out + done);
    }
  });
}

}  // namespace tensorferry
