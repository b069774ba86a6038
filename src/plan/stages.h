// The stages of plan(), after each tensor has its forms and feeds.
#pragma once

#include "plan/plan.h"

namespace tensorferry {

/// Makes one weight of the plans of several whole tensors, which have no outputs or steps yet.
Result<Plan> fuse(const Tensors& tensors, std::span<const Request> requests, std::vector<Plan> plans);

/// Cuts the forms into outputs and the feeds into steps.
Status cut(Plan& plan, const Config& config);

}  // namespace tensorferry
