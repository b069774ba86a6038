#include "codec/packed_matrix.h"

#include <numeric>

#include "codec/scale_kernels.h"
#include "core/limits.h"
#include "core/text.h"

namespace tensorferry {
namespace {

using enum PackedMatrix::Order;

PackedMatrix with_row_bytes(PackedMatrix matrix, uint64_t row_bytes) {
  if (matrix.dtype->byte_size(matrix.columns) == row_bytes) return matrix;
  matrix.order = PaddedRows;
  matrix.row_bytes = row_bytes;
  return matrix;
}

PackedMatrix with_whole_blocks_in_rows(const PackedMatrix& matrix) {
  return with_row_bytes(matrix, matrix.dtype->covering_bytes(matrix.columns));
}

/// The type of a LiteRT transform's integers. Offset-binary codes are read unsigned and centred afterwards.
Result<const Dtype*> transform_codes(const Location& location) {
  const Json transform = location.transform();
  const std::string source = to_lower(transform["sourceDtype"].text());
  const std::string encoding = to_lower(transform["storageEncoding"].text());
  const std::string_view kind = transform["kind"].text();
  const std::string_view scheme = transform["scheme"].text();
  const Json target = transform["targetDtype"];
  const char* refused = nullptr;
  if (!is_one_of(kind, {"affine_dequant", "litert_rowwise_dequant"})) {
    refused = "kind";
  } else if (!scheme.empty() &&
             scheme != (kind == "affine_dequant" ? "per_tensor_affine" : "per_row_affine")) {
    refused = "scheme";
  } else if (transform["sumSource"] || transform["rowSumSource"]) {
    refused = transform["sumSource"] ? "sumSource" : "rowSumSource";
  } else if (!location.is("F16") || (target && !equals_ignoring_case(target.text(), "F16"))) {
    refused = "targetDtype";
  } else if (!is_one_of(source, {"int2", "int4", "int8", "uint8"})) {
    refused = "sourceDtype";
  } else if (!encoding.empty() && !is_one_of(encoding, {"signed", "offset_binary"})) {
    refused = "storageEncoding";
  }
  if (refused != nullptr) {
    return fail(ErrorCode::UnsupportedDtype,
                {"its sourceTransform's `", refused, "` ", Quoted{transform[refused].text()},
                 " is not supported. Only per-tensor and per-row integers that stand for F16 are."});
  }
  const bool is_unsigned = encoding == "offset_binary" || source == "uint8";
  if (source.ends_with('8')) return find_dtype(is_unsigned ? "U8" : "I8");
  return find_dtype(is_unsigned ? concat({"AFFINE", source.substr(3)}) : source);
}

/// The packings that writers use for the location's type, the usual one first.
Result<std::vector<PackedMatrix>> candidates(const Location& location, bool transposed) {
  PackedMatrix flat{.dtype = location.dtype,
                    .rows = row_count(location.shape),
                    .columns = column_count(location.shape),
                    .big_endian = location.json["bigEndian"].flag()};
  if (const Json transform = location.transform()) {
    TF_TRY(codes, transform_codes(location));
    flat.dtype = codes;
    return std::vector{transform["kind"].text() == "affine_dequant" ? flat : with_whole_blocks_in_rows(flat)};
  }
  if (location.is("W4A16") || location.is("W8A16")) {
    const uint64_t bytes = flat.dtype->covering_bytes(flat.columns);
    return std::vector{with_row_bytes(flat, round_up(bytes, 4)), with_row_bytes(flat, round_up(bytes, 16))};
  }
  if (location.is("AWQ")) return std::vector{with_whole_blocks_in_rows(flat)};
  if (location.is("GPTQ")) {
    flat.order = DownRows;
    return std::vector{flat};
  }
  if (location.is("Q4_K") || location.is("Q6_K")) {
    if (location.shape.size() < 2) return std::vector{flat};
    if (!transposed || location.shape.size() != 2) return std::vector{with_whole_blocks_in_rows(flat), flat};
    PackedMatrix turned = flat;
    std::swap(turned.rows, turned.columns);
    return std::vector{with_whole_blocks_in_rows(turned), turned, with_whole_blocks_in_rows(flat)};
  }
  if (flat.elements() % flat.dtype->block_size == 0) return std::vector{flat};
  return fail(ErrorCode::SizeMismatch, {"its ", flat.elements(), " values are not whole ", flat.dtype->name,
                                        " blocks of ", flat.dtype->block_size, ". Check the shape."});
}

}  // namespace

Result<PackedMatrix> PackedMatrix::of(const Location& location, bool transposed) {
  TF_TRY(packings, candidates(location, transposed));
  const uint64_t usual_size = packings[0].byte_size().value_or(kMaxSize);
  for (const PackedMatrix& packing : packings) {
    if (location.size && packing.byte_size() != location.size) continue;
    if (packing.byte_size().value_or(kMaxSize) <= limits::kTensorBytes) return packing;
    return fail(ErrorCode::LimitExceeded, {"it is over the limit of ", limits::kTensorBytes, " bytes."});
  }
  return fail(ErrorCode::SizeMismatch, {"it has ", *location.size, " bytes, but its shape takes ", usual_size,
                                        " as ", packings[0].dtype->name, ". Check the type and the shape."});
}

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
