// A caller's or a file's description of a tensor, read but not yet checked against its bytes.
#pragma once

#include "core/json.h"
#include "dtype/dtype.h"

namespace tensorferry {

/// Its views point into the request, and last as long as that.
struct Location {
  static Result<Location> parse(Json json, std::string_view name);

  [[nodiscard]] bool is(const char* dtype_name) const { return dtype->name == dtype_name; }
  [[nodiscard]] bool stored_transposed() const { return json["layout"].text() == "column"; }
  [[nodiscard]] Json transform() const { return json["sourceTransform"]; }
  [[nodiscard]] Json storage() const { return json["storage"]; }
  /// The entry of `storage.companions` with this role.
  [[nodiscard]] Json declared_companion(std::string_view companion_role) const;
  /// The stated role, or else the one that the name implies.
  [[nodiscard]] std::string_view role() const;

  Json json;
  std::string_view name;
  const Dtype* dtype = nullptr;
  Shape shape;
  std::optional<uint64_t> size;
  bool has_companions = false;  ///< Declared, or passed beside it.
};

/// Fails for a name that is unknown or retired.
Result<const Dtype*> sized_dtype(std::string_view name);

}  // namespace tensorferry
