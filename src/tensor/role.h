// What a tensor is for, told from its name and its number of dimensions.
#pragma once

#include "tensor/tensor.h"

namespace tensorferry {

/// `Other` when they say nothing.
Role infer_role(std::string_view tensor_name, size_t rank);

constexpr bool is_matrix_role(Role role) {
  using enum Role;
  return role == Matmul || role == Embedding || role == LmHead || role == Router || role == Expert;
}

}  // namespace tensorferry
