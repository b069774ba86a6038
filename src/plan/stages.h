// The stages of plan() that have files of their own.
#pragma once

#include "affine/layout.h"
#include "plan/plan.h"
#include "plan/selection.h"

namespace tensorferry {

/// For a plan that has its one member, and no forms yet.
Status add_affine_forms(Plan& plan, const AffineLayout& layout, const SelectedRows& selected);

/// Makes one weight of the plans of several whole tensors, which have no outputs or steps yet.
Result<Plan> fuse(const Tensors& tensors, std::span<const Request> requests, std::vector<Plan> plans);

/// Cuts the forms into outputs and the feeds into steps.
Status cut(Plan& plan, const Config& config);

}  // namespace tensorferry
