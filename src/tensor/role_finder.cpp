#include "tensor/role.h"

namespace tensorferry {

Role RoleFinder::find(std::string_view tensor_name, size_t rank) {
  constexpr size_t kMostPatterns = 4096;
  // Each run of digits after a dot becomes one zero.
  pattern_.resize(tensor_name.size());
  char* pattern = pattern_.data();
  size_t length = 0;
  bool in_number = false;
  for (const char c : tensor_name) {
    const bool digit = c >= '0' && c <= '9';
    if (digit && in_number) continue;
    in_number = digit && length > 0 && pattern[length - 1] == '.';
    pattern[length++] = in_number ? '0' : c;
  }
  pattern_.resize(length);
  pattern_ += static_cast<char>(rank);
  if (const auto known = by_pattern_.find(pattern_); known != by_pattern_.end()) return known->second;
  const Role role = infer_role(tensor_name, rank);
  if (by_pattern_.size() < kMostPatterns) by_pattern_.emplace(pattern_, role);
  return role;
}

}  // namespace tensorferry
