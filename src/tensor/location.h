// Reads a `TensorLocation` of js/location.ts, as a shard manifest or a caller with bytes in hand states it.
#pragma once

#include "core/json.h"
#include "tensor/tensor.h"

namespace tensorferry {

/// All but the place of the bytes and the companions. A malformed field is InvalidArgument. A type or a
/// sourceTransform that cannot be decoded is the tensor's problem. A role that is absent is inferred, and one
/// that is not ours is `Other`.
Result<Tensor> read_location(Json location, std::string_view name);

/// An entry of `storage.companions`. Its name is a view of the JSON.
struct DeclaredCompanion {
  CompanionRole role = CompanionRole::Scales;
  std::string_view name;
};

/// InvalidArgument for a role that is not ours.
Result<std::vector<DeclaredCompanion>> declared_companions(Json location);

Result<CompanionRole> companion_role(std::string_view name);

}  // namespace tensorferry
