// Chooses the form of each tensor from the caller's `output`. The planner below knows nothing of the reasons.
#pragma once

#include "plan/request.h"
#include "route/switches.h"

namespace tensorferry {

/// The public `output`.
enum class OutputChoice : uint8_t { Auto, Raw, F32, F16, Q8_0, Q4_0, Affine };

Result<Route> choose_route(const Tensors& tensors, TensorIndex index, OutputChoice output,
                           const Switches& switches, const Config& config);

/// The public name of a tensor's stored bytes, such as `q6_k`, `q4k` or `litert_int4`.
std::string stored_name(const Tensor& tensor);

}  // namespace tensorferry
