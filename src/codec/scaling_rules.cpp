// Works out a tensor's Scaling from its location and companions, and checks that they agree.
#include <bit>
#include <cmath>

#include "codec/scaling.h"
#include "core/text.h"

namespace tensorferry {
namespace {

const GivenCompanion* find(std::span<const GivenCompanion> companions, std::string_view role) {
  for (const GivenCompanion& companion : companions) {
    if (companion.role == role) return &companion;
  }
  return nullptr;
}

Failure missing(std::string_view role) {
  return fail(ErrorCode::InvalidArgument, {"its codes have no value without their ", Quoted{role},
                                           ". Pass that tensor in `companions`."});
}

Failure miscounted(const GivenCompanion& companion, uint64_t expected) {
  return fail(ErrorCode::SizeMismatch, {"its `", companion.role, "` have ", companion.stored.elements(),
                                        " elements, where its shape and block shape need ", expected, "."});
}

Failure mistyped(const GivenCompanion& companion) {
  return fail(ErrorCode::UnsupportedDtype, {"its `", companion.role, "` are ", companion.stored.dtype->name,
                                            ", which does not fit that role."});
}

/// A companion of `count` floats. `storage.scaleDtype` says what the bytes of a U8 tensor are.
Result<PackedMatrix> floats(const GivenCompanion& companion, uint64_t count,
                            std::string_view byte_dtype = "") {
  PackedMatrix matrix = companion.stored;
  const Dtype* meant = find_dtype(byte_dtype);
  if (companion.location.is("U8") && meant != nullptr && meant->byte_size(1) == 1U) matrix.dtype = meant;
  if (matrix.dtype->kind != DtypeKind::Float) return mistyped(companion);
  if (matrix.elements() != count) return miscounted(companion, count);
  return matrix;
}

Status read_transform(Json transform, const PackedMatrix& codes, size_t rank, Scaling& scaling) {
  const bool per_row = transform["kind"].text() != "affine_dequant";
  const bool divided = per_row && transform["scaleSemantics"].text() == "qmax_abs";
  const double scale =
      per_row && !divided ? 1 : transform[divided ? "scaleDivisor" : "scale"].number().value_or(0);
  const double zero = per_row || !transform["zeroPoint"] ? 0 : transform["zeroPoint"].number().value_or(0.5);
  const bool known_semantics =
      divided || transform["scaleSemantics"].text() == "step" || !transform["scaleSemantics"];
  if (scale <= 0 || !std::isfinite(static_cast<float>(scale)) || zero != std::floor(zero) ||
      std::abs(zero) > 0x1p23 || (per_row && (rank != 2 || !known_semantics))) {
    return fail(
        ErrorCode::InvalidArgument,
        {"a sourceTransform needs a positive `scale` and a whole `zeroPoint`; or, per row, a matrix and "
         "`scaleSemantics` of 'step', or of 'qmax_abs' with a positive `scaleDivisor`."});
  }
  (per_row ? scaling.scale_divisor : scaling.scale) = static_cast<float>(scale);
  const bool centred = equals_ignoring_case(transform["storageEncoding"].text(), "offset_binary");
  scaling.zero = static_cast<float>(zero + (centred ? 1 << (codes.code_bits() - 1) : 0));
  scaling.stands_for_f16 = true;
  return {};
}

/// Without a stated block shape, only a grid that can mean nothing else is accepted.
Result<Shape> block_shape(const Location& location, const PackedMatrix& codes, const GivenCompanion& scales) {
  if (const Json stated = location.storage()["blockShape"]; stated && !location.transform()) {
    Shape block = stated.shape().value_or(Shape{});
    if (block.size() == 1) block.insert(block.begin(), 1);
    if (block.size() == 2 && element_count(block) != 0U) return block;
    return fail(ErrorCode::InvalidArgument,
                {"`storage.blockShape` must be one or two positive whole numbers."});
  }
  const uint64_t count = scales.stored.elements();
  if (count == codes.rows || location.transform()) return Shape{1, codes.columns};
  const uint64_t group = count != 0 && count % codes.rows == 0 ? codes.columns / (count / codes.rows) : 0;
  if (std::has_single_bit(group) && group * count == codes.elements() && scales.stored.rows == codes.rows) {
    return Shape{1, group};
  }
  return fail(ErrorCode::InvalidArgument,
              {"which values share a scale cannot be told from the shapes. Give `storage.blockShape`."});
}

Status read_grid_shape(const Location& location, const PackedMatrix& codes, const GivenCompanion& scales,
                       Scaling& s) {
  if (scales.stored.elements() == 1 && !location.storage()["blockShape"] && !location.transform()) return {};
  TF_TRY(block, block_shape(location, codes, scales));
  const size_t rank = location.shape.size();
  s.slice_rows = rank < 2 ? 1 : location.shape[rank - 2];
  s.block_rows = std::min(block[0], s.slice_rows);
  s.block_columns = std::min(block[1], codes.columns);
  s.grid_rows = codes.rows / s.slice_rows * divide_up(s.slice_rows, s.block_rows);
  s.grid_columns = divide_up(codes.columns, s.block_columns);
  return {};
}

Status read_zero_points(const Location& location, const PackedMatrix& codes, const GivenCompanion& given,
                        Scaling& s) {
  PackedMatrix zeros = given.stored;
  const bool in_words = given.location.is("I32") || given.location.is("U32");
  if (codes.dtype->kind != DtypeKind::Codes || !in_words) {
    if (zeros.dtype->kernel == nullptr) return mistyped(given);
    if (zeros.elements() != s.grid_rows * s.grid_columns)
      return miscounted(given, s.grid_rows * s.grid_columns);
    // Signed zero points are centred as the codes are; unsigned ones are codes themselves.
    if (given.location.is("U8")) s.zero = 0;
    s.zero_points = zeros;
    return {};
  }
  if (32 % codes.code_bits() != 0 || location.shape.size() != 2) return mistyped(given);
  zeros = {.dtype = codes.dtype,
           .rows = s.grid_rows,
           .columns = s.grid_columns,
           .order = s.groups_are_rows ? PackedMatrix::Order::PaddedRows : PackedMatrix::Order::DownRows,
           .row_bytes = round_up(codes.dtype->covering_bytes(s.grid_columns), 4),
           .input = zeros.input};
  if (zeros.byte_size() != given.stored.byte_size())
    return miscounted(given, zeros.byte_size().value_or(0) / 4);
  s.zero = 0;
  if (location.is("GPTQ") && location.storage()["packing"].text() != "gptq_v2")
    s.lowered.word_addend = 0x11111111;
  s.zero_points = zeros;
  return {};
}

Status read_companions(const Location& location, const PackedMatrix& codes,
                       std::span<const GivenCompanion> given, Scaling& s) {
  const GivenCompanion* scales = find(given, "scales");
  if (scales == nullptr) return missing("scales");
  TF_CHECK(read_grid_shape(location, codes, *scales, s));
  const uint64_t cells = s.grid_rows * s.grid_columns;
  TF_TRY(scale_values, floats(*scales, cells, location.storage()["scaleDtype"].text()));
  s.scales = scale_values;

  if (const GivenCompanion* biases = find(given, "biases")) {
    TF_TRY(values, floats(*biases, cells));
    s.biases = values;
  } else if (location.dtype->name.starts_with("AFFINE")) {
    return missing("biases");
  }
  if (const GivenCompanion* zero_points = find(given, "zeroPoints")) {
    TF_CHECK(read_zero_points(location, codes, *zero_points, s));
  } else if (s.groups_are_rows) {
    return missing("zeroPoints");
  }
  if (const GivenCompanion* index = find(given, "groupIndex")) {
    const uint64_t expected = s.groups_are_rows ? codes.rows : codes.columns;
    if (!index->location.is("I32") && !index->location.is("I64")) return mistyped(*index);
    if (index->stored.elements() != expected) return miscounted(*index, expected);
    s.group_index = index->stored;
  }
  if (const GivenCompanion* global = find(given, "globalScale")) {
    TF_TRY(value, floats(*global, 1));
    s.global_scale = value;
    const std::string_view packing = location.storage()["packing"].text();
    if (packing == "modelopt") s.global_use = Scaling::GlobalScale::MultipliesScales;
    if (packing == "compressed-tensors") s.global_use = Scaling::GlobalScale::DividesScales;
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Scaling>> Scaling::of(const Location& location, const PackedMatrix& codes,
                                             std::span<const GivenCompanion> companions) {
  const Json declared = location.storage()["companions"];
  for (size_t i = 0; i < declared.item_count(); ++i) {
    const std::string_view role = declared.item(i)["role"].text();
    if (find(companions, role) == nullptr) return missing(role);
  }
  const Json transform = location.transform();
  const bool plain = !transform && companions.empty() && codes.dtype->kind != DtypeKind::Codes;
  if (plain) return nullptr;
  if (codes.dtype->wgsl == nullptr) {
    return fail(ErrorCode::UnsupportedDtype, {"a ", codes.dtype->name, " tensor cannot have companions."});
  }

  auto scaling = std::make_unique<Scaling>();
  if (codes.elements() == 0) return scaling;
  scaling->groups_are_rows = location.is("GPTQ") || location.is("AWQ");
  if (location.is("W4A16") || location.is("W8A16")) scaling->zero = location.is("W4A16") ? 8 : 128;
  if (transform) TF_CHECK(read_transform(transform, codes, location.shape.size(), *scaling));
  if (transform["kind"].text() != "affine_dequant")
    TF_CHECK(read_companions(location, codes, companions, *scaling));
  return scaling;
}

}  // namespace tensorferry
