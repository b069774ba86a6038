#include "tensor/location.h"

#include <cmath>

#include "core/limits.h"
#include "tensor/names.h"
#include "tensor/role.h"

namespace tensorferry {
namespace {

/// The first field of a sourceTransform that is not supported; null if all are.
const char* refused_field(Json transform, const Dtype& dtype) {
  const std::string_view kind = transform["kind"].text();
  if (!is_one_of(kind, {"affine_dequant", "litert_rowwise_dequant"})) return "kind";
  const std::string_view scheme = transform["scheme"].text();
  if (!scheme.empty() && scheme != (kind == "affine_dequant" ? "per_tensor_affine" : "per_row_affine"))
    return "scheme";
  for (const char* sums : {"sumSource", "rowSumSource"}) {
    if (transform[sums]) return sums;
  }
  const Json target = transform["targetDtype"];
  if (dtype.name != "F16" || (target && !equals_ignoring_case(target.text(), "F16"))) return "targetDtype";
  if (!is_one_of(to_lower(transform["sourceDtype"].text()), {"int2", "int4", "int8", "uint8"}))
    return "sourceDtype";
  if (!is_one_of(to_lower(transform["storageEncoding"].text()), {"", "signed", "offset_binary"}))
    return "storageEncoding";
  return nullptr;
}

Result<SourceTransform> read_transform(Json stated, const Tensor& tensor) {
  if (const char* refused = refused_field(stated, *tensor.dtype)) {
    return fail(ErrorCode::UnsupportedDtype,
                {"its sourceTransform's `", refused, "` ", Quoted{stated[refused].text()},
                 " is not supported. Only per-tensor and per-row integers that stand for F16 are."});
  }
  using enum SourceTransform::Encoding;
  const std::string source = to_lower(stated["sourceDtype"].text());
  const std::string encoding = to_lower(stated["storageEncoding"].text());
  SourceTransform transform{.integers = find_dtype(source == "int8"    ? "I8"
                                                   : source == "uint8" ? "U8"
                                                                       : std::string_view(source)),
                            .encoding = encoding.empty()       ? Unstated
                                        : encoding == "signed" ? Signed
                                                               : OffsetBinary,
                            .per_row = stated["kind"].text() != "affine_dequant"};

  const auto is_scale = [](double value) { return value > 0 && std::isfinite(static_cast<float>(value)); };
  if (transform.per_row) {
    const Json semantics = stated["scaleSemantics"];
    const bool divided = semantics.text() == "qmax_abs";
    const double divisor = divided ? stated["scaleDivisor"].number().value_or(0) : 1;
    transform.scale_divisor = static_cast<float>(divisor);
    if (tensor.shape.size() == 2 && is_scale(divisor) &&
        (divided || !semantics || semantics.text() == "step"))
      return transform;
  } else {
    const double scale = stated["scale"].number().value_or(0);
    const double zero = stated["zeroPoint"] ? stated["zeroPoint"].number().value_or(NAN) : 0;
    transform.scale = static_cast<float>(scale);
    transform.zero_point = static_cast<float>(zero);
    if (is_scale(scale) && zero == std::floor(zero) && std::abs(zero) <= 0x1p23) return transform;
  }
  return fail(
      ErrorCode::InvalidArgument,
      {"a sourceTransform needs a positive `scale` and a whole `zeroPoint`; or, per row, a matrix and "
       "`scaleSemantics` of 'step', or of 'qmax_abs' with a positive `scaleDivisor`."});
}

Status read_storage(Json storage, Details& details) {
  details.packing = storage["packing"].text();
  details.scale_dtype = find_dtype(storage["scaleDtype"].text());
  details.block_bytes = storage["blockBytes"].size().value_or(0);
  const Json nested_size = storage["nestedBlockSize"];
  const Json nested_offset = storage["nestedOffset"];
  details.nested_block_size = nested_size.size().value_or(0);
  details.nested_offset = static_cast<float>(nested_offset.number().value_or(nested_size ? NAN : 0));
  if ((nested_size && details.nested_block_size == 0) || !std::isfinite(details.nested_offset)) {
    return fail(ErrorCode::InvalidArgument,
                {"`storage.nestedBlockSize` must be a positive whole number, with a finite `nestedOffset`."});
  }
  details.symmetric = storage["symmetric"].flag();
  details.groups_in_order = storage["groupsInOrder"].flag();
  if (const Json block_shape = storage["blockShape"]) {
    auto shape = block_shape.shape();
    if (!shape)
      return fail(ErrorCode::InvalidArgument, {"`storage.blockShape` is not a list of whole numbers."});
    details.block_shape = std::move(*shape);
  }
  return {};
}

}  // namespace

Result<Tensor> read_location(Json location, std::string_view name) {
  auto shape = location["shape"].shape();
  const Json size = location["size"];
  const std::string_view type = location["dtype"].text();
  if (!shape || type.empty() || (size && !size.size())) {
    return fail(ErrorCode::InvalidArgument,
                {"a location needs a `dtype` and a `shape` of up to ", limits::kRank,
                 " whole numbers, whose product, like `size`, is a whole number below 2^53."});
  }
  const std::string_view role = location["role"].text();
  const size_t rank = shape->size();
  Tensor tensor{.name = std::string(name),
                .dtype = find_dtype(type),
                .shape = std::move(*shape),
                .size = size.size(),
                .role = role.empty() ? infer_role(name, rank) : from_name<Role>(role).value_or(Role::Other),
                .layout = from_name<Layout>(location["layout"].text()).value_or(Layout::Unstated),
                .big_endian = location["bigEndian"].flag()};
  if (const Json group = location["group"]) tensor.edit().group = group.text();
  if (const Json scheme = location["scheme"]) tensor.edit().scheme = scheme.text();
  if (auto original = location["originalShape"].shape()) tensor.edit().original_shape = std::move(*original);
  if (const Json storage = location["storage"]) TF_CHECK(read_storage(storage, tensor.edit()));

  if (tensor.dtype == nullptr || tensor.dtype->kind == DtypeKind::Retired) {
    tensor.set_problem({"the type ", Quoted{type}, " is ", tensor.dtype != nullptr ? "retired" : "unknown",
                        ". Convert the weights to a type that dtypes() lists."});
    tensor.edit().unknown_type = type;
    tensor.dtype = nullptr;
  } else if (const Json stated = location["sourceTransform"]) {
    if (const auto transform = read_transform(stated, tensor)) {
      tensor.edit().transform = *transform;
    } else {
      tensor.set_problem({transform.error().message}, transform.error().code);
    }
  }
  return tensor;
}

Result<CompanionRole> companion_role(std::string_view name) {
  if (const auto role = from_name<CompanionRole>(name)) return *role;
  return fail(
      ErrorCode::InvalidArgument,
      {Quoted{name}, " is not one of the companion roles: ", comma_separated(kNames<CompanionRole>), "."});
}

Result<std::vector<DeclaredCompanion>> declared_companions(Json location) {
  const Json stated = location["storage"]["companions"];
  std::vector<DeclaredCompanion> companions;
  for (size_t i = 0; i < stated.item_count(); ++i) {
    TF_TRY(role, companion_role(stated.item(i)["role"].text()));
    companions.push_back({.role = role, .name = stated.item(i)["tensorId"].text()});
  }
  return companions;
}

}  // namespace tensorferry
