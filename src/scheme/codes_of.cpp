// How each type's codes are packed into rows.
#include "core/limits.h"
#include "core/text.h"
#include "scheme/storage_of.h"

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

/// Offset-binary integers are read as unsigned codes, and centred by the Scaling.
const Dtype* transform_codes(const SourceTransform& transform) {
  if (transform.encoding != SourceTransform::Encoding::OffsetBinary) return transform.integers;
  const uint32_t bits = 8 / transform.integers->block_size;
  return find_dtype(bits == 8 ? "U8" : bits == 4 ? "AFFINE4" : "AFFINE2");
}

/// The first of the packings that has the tensor's size, or the very first if it states none.
Result<PackedMatrix> that_fits(const Tensor& tensor, std::initializer_list<PackedMatrix> packings) {
  for (const PackedMatrix& packing : packings) {
    const auto size = packing.byte_size();
    if (tensor.size && size != tensor.size) continue;
    if (size.value_or(kMaxSize) <= limits::kTensorBytes) return packing;
    return fail(ErrorCode::LimitExceeded, {"it is over the limit of ", limits::kTensorBytes, " bytes."});
  }
  const PackedMatrix& usual = *packings.begin();
  return fail(ErrorCode::SizeMismatch, {"it has ", tensor.size.value_or(0), " bytes, but its shape takes ",
                                        usual.byte_size().value_or(kMaxSize), " as ", usual.dtype->name,
                                        ". Check the type and the shape."});
}

/// Shard manifests pad the rows of these two types, or do not, and may store them transposed.
Result<PackedMatrix> k_quant_rows(const Tensor& tensor, const PackedMatrix& flat, bool transposed) {
  if (tensor.shape.size() < 2) return that_fits(tensor, {flat});
  if (!transposed || tensor.shape.size() != 2)
    return that_fits(tensor, {with_whole_blocks_in_rows(flat), flat});
  PackedMatrix turned = flat;
  std::swap(turned.rows, turned.columns);
  return that_fits(tensor, {with_whole_blocks_in_rows(turned), turned, with_whole_blocks_in_rows(flat)});
}

}  // namespace

Result<PackedMatrix> codes_of(const Tensor& tensor, bool transposed) {
  if (tensor.has_problem()) return Failure(tensor.problem());
  PackedMatrix flat{.dtype = tensor.dtype,
                    .rows = row_count(tensor.shape),
                    .columns = column_count(tensor.shape),
                    .big_endian = tensor.big_endian};
  if (const auto& transform = tensor.extra().transform) {
    flat.dtype = transform_codes(*transform);
    return that_fits(tensor, {transform->per_row ? with_whole_blocks_in_rows(flat) : flat});
  }
  const std::string_view type = flat.dtype->name;
  if (flat.dtype->kind == DtypeKind::Codes) {
    if (type == "W4A16" || type == "W8A16") {
      const uint64_t bytes = flat.dtype->covering_bytes(flat.columns);
      return that_fits(tensor,
                       {with_row_bytes(flat, round_up(bytes, 4)), with_row_bytes(flat, round_up(bytes, 16))});
    }
    if (type == "AFFINE4" || type == "AFFINE8") {
      // MLX's rows are whole words as they are. Those of `output: 'affine'` are padded to that.
      const PackedMatrix padded = with_row_bytes(flat, round_up(flat.dtype->covering_bytes(flat.columns), 4));
      return flat.dtype->byte_size(flat.elements()) ? that_fits(tensor, {flat, padded})
                                                    : that_fits(tensor, {padded});
    }
    if (type == "AWQ") return that_fits(tensor, {with_whole_blocks_in_rows(flat)});
    if (type.starts_with("GPTQ")) flat.order = DownRows;
    // bitsandbytes leaves the last nibble of an odd count unused.
    if (flat.order == DownRows || type == "NF4" || type == "FP4") return that_fits(tensor, {flat});
  }
  if (type == "Q4_K" || type == "Q6_K") return k_quant_rows(tensor, flat, transposed);
  if (flat.elements() % flat.dtype->block_size == 0) return that_fits(tensor, {flat});
  return fail(ErrorCode::SizeMismatch, {"its ", flat.elements(), " values are not whole ", type,
                                        " blocks of ", flat.dtype->block_size, ". Check the shape."});
}

}  // namespace tensorferry
