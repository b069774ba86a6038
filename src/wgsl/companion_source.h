// Turns a weight's Scaling into the settings and tables of shaders/weight/cells.wgsl.
#pragma once

#include "codec/scaling.h"
#include "wgsl/bound_matrix.h"

namespace tensorferry {

/// Binds the companions that the values depend on, and defines `tf_cell_at` and `tf_apply`.
Status add_companions(ShaderText& text, WeightBinder& binder, const Scaling& scaling);

}  // namespace tensorferry
