#include "codec/location.h"

#include "core/limits.h"
#include "core/role.h"

namespace tensorferry {

Result<const Dtype*> sized_dtype(std::string_view name) {
  const Dtype* dtype = find_dtype(name);
  if (dtype != nullptr && dtype->kind != DtypeKind::Retired) return dtype;
  return fail(ErrorCode::UnsupportedDtype, {"the type ", Quoted{name}, " is ", dtype ? "retired" : "unknown",
                                            ". Convert the weights to a type that dtypes() lists."});
}

Result<Location> Location::parse(Json json, std::string_view name) {
  auto shape = json["shape"].shape();
  const Json size = json["size"];
  const std::string_view dtype_name = json["dtype"].text();
  if (!shape || dtype_name.empty() || (size && !size.size())) {
    return fail(ErrorCode::InvalidArgument,
                {"a location needs a `dtype` and a `shape` of up to ", limits::kRank,
                 " whole numbers, whose product, like `size`, is a whole number below 2^53."});
  }
  TF_TRY(dtype, sized_dtype(dtype_name));
  return Location{
      .json = json, .name = name, .dtype = dtype, .shape = std::move(*shape), .size = size.size()};
}

Json Location::declared_companion(std::string_view companion_role) const {
  const Json declared = storage()["companions"];
  for (size_t i = 0; i < declared.item_count(); ++i) {
    if (declared.item(i)["role"].text() == companion_role) return declared.item(i);
  }
  return {};
}

std::string_view Location::role() const {
  const std::string_view stated = json["role"].text();
  return stated.empty() ? infer_role(name) : stated;
}

}  // namespace tensorferry
