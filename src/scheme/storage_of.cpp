// Works out a weight's Scaling from its type, packing and companions, and checks that they agree.
#include "scheme/storage_of.h"

#include <bit>
#include <numeric>

#include "core/text.h"
#include "dtype/levels.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

/// MLX stores the largest magnitude of an NVFP4 tensor, which the largest scale times the largest code reach.
constexpr float kLargestNvfp4 = 448.0F * 6.0F;

Failure miscounted(const StoredCompanion& companion, uint64_t expected) {
  return fail(ErrorCode::SizeMismatch,
              {"its `", name_of(companion.role), "` have ", companion.stored.elements(),
               " elements, where its shape and block shape need ", expected, "."});
}

Failure mistyped(const StoredCompanion& companion) {
  return fail(ErrorCode::UnsupportedDtype, {"its `", name_of(companion.role), "` are ",
                                            companion.stored.dtype->name, ", which does not fit that role."});
}

Failure wrong_shape_companion() {
  return fail(ErrorCode::SizeMismatch, {"its `shape` companion does not hold the location's shape."});
}

bool has_type(const StoredCompanion& companion, Words names) {
  return is_one_of(companion.stored.dtype->name, names);
}

/// Fills in one Scaling, whose `companions` are already there.
struct ScalingBuilder {
  using enum CompanionRole;

  Status build() {
    if (const auto* shape = find(Shape)) {
      const PackedMatrix& stored = shape->stored;
      if (stored.dtype->kind != DtypeKind::Exact || stored.elements() != rank || rank == 0)
        return wrong_shape_companion();
    }
    if (codes.elements() == 0) return {};
    s.groups_are_rows = is_gptq || type == "AWQ";
    if (type == "W4A16" || type == "W8A16") s.zero = middle_code();
    if (details.transform) {
      read_transform(*details.transform);
      if (!details.transform->per_row) return {};
    }
    if (find(Scales) == nullptr) return missing_companion(Scales);
    TF_CHECK(type == "NF4" || type == "FP4" ? read_flat_blocks() : read_scales());
    TF_CHECK(read_biases());
    TF_CHECK(read_zero_points());
    TF_CHECK(read_group_index());
    TF_CHECK(read_global_scale());
    if (details.packing == "bitsandbytes" && type == "I8") s.factor = 1.0F / 127;
    return {};
  }

  [[nodiscard]] StoredCompanion* find(CompanionRole role) const {
    const auto found = std::ranges::find(s.companions, role, &StoredCompanion::role);
    return found == s.companions.end() ? nullptr : &*found;
  }

  [[nodiscard]] uint64_t cells() const { return s.grid_rows * s.grid_columns; }
  [[nodiscard]] float middle_code() const { return static_cast<float>(1U << (codes.code_bits() - 1)); }

  /// The companion as `count` floats. `byte_type` says what the bytes of a U8 tensor are.
  Result<PackedMatrix> floats(CompanionRole role, uint64_t count, const Dtype* byte_type = nullptr) const {
    const StoredCompanion* companion = find(role);
    if (companion == nullptr) return missing_companion(role);
    PackedMatrix matrix = companion->stored;
    if (has_type(*companion, {"U8"}) && byte_type != nullptr && byte_type->byte_size(1) == 1U)
      matrix.dtype = byte_type;
    if (matrix.dtype->kind != DtypeKind::Float) return mistyped(*companion);
    if (matrix.elements() != count) return miscounted(*companion, count);
    return matrix;
  }

  /// Lets a companion be cut along with the weight's rows.
  void give_rows(CompanionRole role, uint64_t rows) const {
    PackedMatrix& stored = find(role)->stored;
    if (stored.order != PackedMatrix::Order::Flat) return;
    stored.columns = stored.elements() / rows;
    stored.rows = rows;
  }

  void read_transform(const SourceTransform& transform) const {
    const bool centred = transform.encoding == SourceTransform::Encoding::OffsetBinary;
    s.scale = transform.scale;
    s.scale_divisor = transform.scale_divisor;
    s.zero = transform.zero_point + (centred ? middle_code() : 0);
    s.stands_for_f16 = true;
  }

  /// Without a stated block shape, only a grid that can mean nothing else is accepted.
  Result<std::array<uint64_t, 2>> block_shape() const {
    if (const auto& stated = details.block_shape; !stated.empty() && !details.transform) {
      if (stated.size() <= 2 && element_count(stated) != 0U)
        return std::array{stated.size() == 2 ? stated[0] : 1, stated.back()};
      return fail(ErrorCode::InvalidArgument,
                  {"`storage.blockShape` must be one or two positive whole numbers."});
    }
    const PackedMatrix& scales = find(Scales)->stored;
    const uint64_t count = scales.elements();
    if (count == codes.rows || details.transform) return std::array<uint64_t, 2>{1, codes.columns};
    const uint64_t group = count != 0 && count % codes.rows == 0 ? codes.columns / (count / codes.rows) : 0;
    if (std::has_single_bit(group) && group * count == codes.elements() && scales.rows == codes.rows)
      return std::array<uint64_t, 2>{1, group};
    return fail(ErrorCode::InvalidArgument,
                {"which values share a scale cannot be told from the shapes. Give `storage.blockShape`."});
  }

  Status read_scales() const {
    for (const CompanionRole role : {NestedScales, NestedTable, CodeTable}) {
      if (find(role) != nullptr)
        return fail(ErrorCode::InvalidArgument, {"only NF4 and FP4 weights have `", name_of(role), "`."});
    }
    if (find(Scales)->stored.elements() != 1 || !details.block_shape.empty() || details.transform) {
      TF_TRY(block, block_shape());
      s.slice_rows = rank < 2 ? 1 : weight.shape[rank - 2];
      s.block_rows = std::min(block[0], s.slice_rows);
      s.block_columns = std::min(block[1], codes.columns);
      s.grid_rows = codes.rows / s.slice_rows * divide_up(s.slice_rows, s.block_rows);
      s.grid_columns = divide_up(codes.columns, s.block_columns);
    }
    TF_TRY(scales, floats(Scales, cells(), details.scale_dtype));
    s.scales = scales;
    give_rows(Scales, s.grid_rows);
    return {};
  }

  /// bitsandbytes cuts the flattened tensor into blocks. A cell is the longest run that crosses neither the
  /// end of a block nor that of a row.
  Status read_flat_blocks() const {
    if (details.block_shape.size() != 1 || details.block_shape[0] == 0)
      return fail(ErrorCode::InvalidArgument, {"NF4 and FP4 need a `storage.blockShape` of one number."});
    const uint64_t block_size = details.block_shape[0];
    s.block_columns = std::gcd(block_size, codes.columns);
    s.cells_per_scale = block_size / s.block_columns;
    s.grid_rows = codes.rows;
    s.grid_columns = codes.columns / s.block_columns;
    const uint64_t blocks = divide_up(codes.elements(), block_size);
    if (details.nested_block_size != 0 || find(NestedScales) != nullptr) {
      TF_CHECK(read_nested_scales(blocks));
    } else {
      TF_TRY(scales, floats(Scales, blocks));
      s.scales = scales;
    }
    if (s.cells_per_scale == 1) give_rows(Scales, s.grid_rows);
    if (find(CodeTable) == nullptr) return {};
    TF_TRY(table, floats(CodeTable, s.code_values.size()));
    s.code_table = table;
    s.code_values = levels_of(*codes.dtype);
    return {};
  }

  Status read_nested_scales(uint64_t blocks) const {
    if (details.nested_block_size == 0)
      return fail(ErrorCode::InvalidArgument, {"nested scales need `storage.nestedBlockSize`."});
    const StoredCompanion& indices = *find(Scales);
    if (!has_type(indices, {"U8"})) return mistyped(indices);
    if (indices.stored.elements() != blocks) return miscounted(indices, blocks);
    TF_TRY(table, floats(NestedTable, 256));
    TF_TRY(scales, floats(NestedScales, divide_up(blocks, details.nested_block_size)));
    s.scales = indices.stored;
    s.nested = {table, scales, details.nested_block_size, details.nested_offset};
    return {};
  }

  Status read_biases() const {
    if (find(Biases) == nullptr && !type.starts_with("AFFINE")) return {};
    TF_TRY(biases, floats(Biases, cells()));
    s.biases = biases;
    give_rows(Biases, s.grid_rows);
    return {};
  }

  Status read_zero_points() const {
    const StoredCompanion* given = find(ZeroPoints);
    if (given == nullptr) return s.groups_are_rows ? missing_companion(ZeroPoints) : Status();
    if (codes.dtype->kind == DtypeKind::Codes && has_type(*given, {"I32", "U32"}))
      return read_packed_zero_points(*given);
    if (given->stored.dtype->kernel == nullptr) return mistyped(*given);
    if (given->stored.elements() != cells()) return miscounted(*given, cells());
    // Signed zero points are centred as the codes are; unsigned ones are codes themselves.
    if (has_type(*given, {"U8"})) s.zero = 0;
    s.zero_points = given->stored;
    give_rows(ZeroPoints, s.grid_rows);
    return {};
  }

  /// They are codes of the weight's own type, in words that run along its outputs.
  Status read_packed_zero_points(const StoredCompanion& given) const {
    const uint32_t bits = codes.code_bits();
    if ((32 % bits != 0 && !is_gptq) || rank != 2) return mistyped(given);
    const PackedMatrix zeros{
        .dtype = codes.dtype,
        .rows = s.grid_rows,
        .columns = s.grid_columns,
        .order = s.groups_are_rows ? PackedMatrix::Order::PaddedRows : PackedMatrix::Order::DownRows,
        .row_bytes = round_up(codes.dtype->covering_bytes(s.grid_columns), 4),
        .input = given.stored.input};
    if (zeros.byte_size() != given.stored.byte_size())
      return miscounted(given, zeros.byte_size().value_or(0) / 4);
    s.zero = 0;
    s.zero_points = zeros;
    if (!is_gptq) return {};

    const bool lowered = details.packing != "gptq_v2";
    if (32 % bits == 0) {
      const uint32_t one_in_each = UINT32_MAX / ((1U << bits) - 1);
      s.lowered = {.word_addend = lowered ? one_in_each : 0,
                   .middle_word = details.symmetric ? one_in_each << (bits - 1) : 0};
    } else if (details.symmetric) {
      // Writers have lowered 3-bit zero points in several ways, but all mean the middle code by them.
      s.zero_points.reset();
      s.zero = middle_code();
    } else {
      s.lowered.each_code = lowered;
    }
    return {};
  }

  Status read_group_index() const {
    const StoredCompanion* index = find(GroupIndex);
    if (index == nullptr) return {};
    const uint64_t expected = s.groups_are_rows ? codes.rows : codes.columns;
    if (!has_type(*index, {"I32", "I64"})) return mistyped(*index);
    if (index->stored.elements() != expected) return miscounted(*index, expected);
    s.group_index = index->stored;
    s.groups_in_order = details.groups_in_order;
    return {};
  }

  Status read_global_scale() const {
    const StoredCompanion* given = find(GlobalScale);
    if (given == nullptr) return {};
    const uint64_t count = given->stored.elements();
    const bool for_each_slice = s.grid_rows > 1 && count == codes.rows / s.slice_rows;
    const bool for_each_row = count == codes.rows && count == s.grid_rows;
    TF_TRY(global, floats(GlobalScale, for_each_slice || for_each_row ? count : 1));
    s.global_scale = global;
    give_rows(GlobalScale, count);
    if (is_one_of(details.packing, {"modelopt", "mlx"}))
      s.global_use = Scaling::GlobalScale::MultipliesScales;
    if (details.packing == "mlx") s.global_divisor = kLargestNvfp4;
    if (details.packing == "compressed-tensors") s.global_use = Scaling::GlobalScale::DividesScales;
    return {};
  }

  const Tensor& weight;
  const PackedMatrix& codes;
  Scaling& s;
  const Details& details = weight.extra();
  std::string_view type = weight.dtype->name;
  size_t rank = weight.shape.size();
  bool is_gptq = type.starts_with("GPTQ");
};

}  // namespace

Failure missing_companion(CompanionRole role) {
  return fail(ErrorCode::InvalidArgument, {"its codes have no value without their ", Quoted{name_of(role)},
                                           ". Pass that tensor in `companions`."});
}

Result<Storage> storage_of(const Tensors& tensors, TensorIndex index, bool transposed) {
  const Tensor& weight = tensors[index];
  TF_TRY(codes, codes_of(weight, transposed));
  const Details& details = weight.extra();
  if (!details.transform && details.companions.empty() && codes.dtype->kind != DtypeKind::Codes)
    return Storage{.codes = codes};

  auto scaling = std::make_shared<Scaling>();
  for (const auto [role, tensor] : details.companions) {
    auto stored = codes_of(tensors[tensor]);
    if (!stored) return fail(stored.error().code, {"in its `", name_of(role), "`, ", stored.error().message});
    stored->input = static_cast<uint32_t>(scaling->companions.size() + 1);
    scaling->companions.push_back({role, tensor, *stored});
  }
  if (codes.dtype->wgsl == nullptr)
    return fail(ErrorCode::UnsupportedDtype, {"a ", codes.dtype->name, " tensor cannot have companions."});
  TF_CHECK((ScalingBuilder{weight, codes, *scaling}.build()));
  return Storage{.codes = codes, .scaling = std::move(scaling)};
}

Status check_shape_companion(const Storage& storage, const Shape& shape, const Inputs& inputs) {
  for (const auto& [role, tensor, stored] : storage.companions()) {
    if (role != CompanionRole::Shape) continue;
    std::vector<uint8_t> bytes;
    stored.fetch(inputs, {0, shape.size()}, bytes);
    for (size_t i = 0; i < shape.size(); ++i) {
      if (stored.dtype->to_double(&bytes[i * stored.dtype->block_bytes]) != static_cast<double>(shape[i]))
        return wrong_shape_companion();
    }
  }
  return {};
}

}  // namespace tensorferry
