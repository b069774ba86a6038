// What a tensor is for, told from its name and its number of dimensions.
#pragma once

#include <unordered_map>

#include "tensor/tensor.h"

namespace tensorferry {

/// `Other` when they say nothing.
Role infer_role(std::string_view tensor_name, size_t rank);

/// infer_role for many tensors. Most differ only in the numbers of their layers and experts, so each pattern
/// of name is worked out once.
class RoleFinder {
 public:
  Role find(std::string_view tensor_name, size_t rank);

 private:
  std::string pattern_;
  std::unordered_map<std::string, Role> by_pattern_;
};

constexpr bool is_matrix_role(Role role) {
  using enum Role;
  return role == Matmul || role == Embedding || role == LmHead || role == Router || role == Expert;
}

}  // namespace tensorferry
