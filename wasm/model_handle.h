// A model's tensors, which stay in C++. JavaScript holds this and names a tensor by its index.
#pragma once

#include "tensor/tensor.h"

namespace tensorferry {

struct ModelHandle {
  /// Shared with running loads, which may outlive the handle.
  std::shared_ptr<const Tensors> tensors;
};

}  // namespace tensorferry
