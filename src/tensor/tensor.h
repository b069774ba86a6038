// The one description of a tensor. Format readers make it from a header, and `wasm` from a caller's location;
// nothing after them reads JSON.
#pragma once

#include <memory>

#include "core/result.h"
#include "core/sizes.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// What a tensor is for.
enum class Role : uint8_t {
  Other,
  Embedding,
  LmHead,
  Norm,
  Matmul,
  Conv,
  Expert,
  Router,
  Vision,
  Audio,
  Projector,
};

/// `Column`: the values are in the order of the transposed weight.
enum class Layout : uint8_t { Unstated, Row, Column };

/// What a companion holds for its weight.
enum class CompanionRole : uint8_t {
  Scales,
  Biases,
  ZeroPoints,
  GroupIndex,
  GlobalScale,
  Shape,
  NestedScales,
  NestedTable,
  CodeTable,
};

/// A position in a Tensors list.
using TensorIndex = uint32_t;

/// Names a companion: a stored tensor without which a weight's codes have no value.
struct CompanionRef {
  CompanionRole role = CompanionRole::Scales;
  TensorIndex tensor = 0;
};

/// A run of bytes in one of a model's files.
struct Span {
  uint32_t file = 0;
  Range bytes;
};

/// LiteRT integers that stand for an F16 tensor.
struct SourceTransform {
  const Dtype* integers = nullptr;  ///< INT2, INT4, I8 or U8.
  enum class Encoding : uint8_t { Unstated, Signed, OffsetBinary } encoding = Encoding::Unstated;
  bool per_row = false;     ///< Each row starts a byte, and has its scale in the `Scales` companion.
  float scale = 1;          ///< For the whole tensor.
  float zero_point = 0;     ///< For the whole tensor.
  float scale_divisor = 1;  ///< Divides each row's scale.

  bool operator==(const SourceTransform&) const = default;
};

/// What few tensors have. js/location.ts gives the public meaning of each field.
struct Details {
  std::string scheme;   ///< A label for the caller; nothing is decided by it.
  std::string group;    ///< Likewise.
  std::string packing;  ///< The writer's convention. Only `src/scheme` reads it.
  const Dtype* scale_dtype = nullptr;
  Shape original_shape;
  Shape block_shape;
  uint64_t block_bytes = 0;
  uint64_t nested_block_size = 0;
  float nested_offset = 0;
  bool symmetric = false;
  bool groups_in_order = false;
  std::optional<SourceTransform> transform;
  std::vector<CompanionRef> companions;
  std::vector<Span> spans;   ///< The pieces, in order, of a tensor that is not one run of bytes.
  std::string unknown_type;  ///< The name of a type that is not in the table.
  std::string problem;       ///< Why the tensor cannot be decoded.
  ErrorCode problem_code = ErrorCode::UnsupportedDtype;
};

struct Tensor {
  std::string name;
  const Dtype* dtype = nullptr;  ///< Null only with a `problem`.
  Shape shape;
  uint64_t offset = 0;
  std::optional<uint64_t> size;  ///< Stored bytes, without companions.
  uint32_t file = 0;
  Role role = Role::Other;
  Layout layout = Layout::Unstated;
  bool big_endian = false;
  std::unique_ptr<Details> details;

  /// The details, which are empty where there are none.
  [[nodiscard]] const Details& extra() const;
  /// The details, made on first use.
  Details& edit();

  [[nodiscard]] uint64_t elements() const { return element_count(shape).value_or(0); }
  [[nodiscard]] uint64_t end() const { return offset + size.value_or(0); }
  /// Also for a type that is not in the table.
  [[nodiscard]] std::string_view dtype_name() const;

  [[nodiscard]] std::optional<TensorIndex> companion(CompanionRole companion_role) const;
  void add_companion(CompanionRole companion_role, TensorIndex tensor);

  [[nodiscard]] bool has_problem() const { return details && !details->problem.empty(); }
  /// The error of loading a tensor that has a problem.
  [[nodiscard]] Error problem() const;
  void set_problem(TextParts message, ErrorCode code = ErrorCode::UnsupportedDtype);
};

/// A model's tensors: the stored ones, and after them the quantized weights that are made of several. For
/// bytes in hand, one tensor and its companions.
using Tensors = std::vector<Tensor>;

/// "[2, 3]", for a message.
std::string shape_text(const Shape& shape);

}  // namespace tensorferry
