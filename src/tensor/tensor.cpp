#include "tensor/tensor.h"

namespace tensorferry {

const Details& Tensor::extra() const {
  static const Details kNone;
  return details ? *details : kNone;
}

Details& Tensor::edit() {
  if (!details) details = std::make_unique<Details>();
  return *details;
}

std::string_view Tensor::dtype_name() const {
  return dtype != nullptr ? dtype->name : std::string_view(extra().unknown_type);
}

std::optional<TensorIndex> Tensor::companion(CompanionRole companion_role) const {
  for (const CompanionRef& companion : extra().companions) {
    if (companion.role == companion_role) return companion.tensor;
  }
  return std::nullopt;
}

void Tensor::add_companion(CompanionRole companion_role, TensorIndex tensor) {
  edit().companions.push_back({.role = companion_role, .tensor = tensor});
}

Error Tensor::problem() const {
  return in_tensor(name, fail(extra().problem_code, {extra().problem})).error();
}

void Tensor::set_problem(TextParts message, ErrorCode code) {
  edit().problem = concat(message);
  details->problem_code = code;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const uint64_t dimension : shape) text += concat({text.empty() ? "" : ", ", dimension});
  return concat({"[", text, "]"});
}

}  // namespace tensorferry
