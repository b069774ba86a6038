#include "format/checks.h"

#include <algorithm>

#include "core/limits.h"

namespace tensorferry::format {

void sort_by_position(Tensors& tensors) {
  std::vector<Placed> order;
  order.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    order.push_back({tensor.file, tensor.offset, tensor.offset + tensor.size.value_or(1),
                     static_cast<TensorIndex>(order.size())});
  }
  if (std::ranges::is_sorted(order)) return;
  std::ranges::sort(order);
  Tensors sorted;
  sorted.reserve(order.size());
  for (const Placed& place : order) sorted.push_back(std::move(tensors[place.tensor]));
  tensors = std::move(sorted);
}

Status check_extents(const Tensors& tensors, std::optional<uint64_t> file_size) {
  const Tensor* previous = nullptr;
  for (const Tensor& tensor : tensors) {
    if (tensor.size == 0) continue;
    if (previous != nullptr && tensor.offset < previous->end()) return overlapping(tensor, *previous);
    previous = &tensor;
  }
  if (previous != nullptr && previous->end() > file_size.value_or(kMaxSize)) {
    return truncated(file_size.value_or(kMaxSize), previous->end());
  }
  return {};
}

Status check_size(const Tensor& tensor) {
  if (tensor.dtype->byte_size(tensor.elements()) == tensor.size) return {};
  return damaged({tensor.size.value_or(0), " bytes do not match shape ", shape_text(tensor.shape), " of ",
                  tensor.dtype->name},
                 ErrorCode::SizeMismatch);
}

Failure damaged(TextParts cause, ErrorCode code) {
  return fail(code, {concat(cause), ". The file is damaged: download or export it again."});
}

Failure truncated(uint64_t size, uint64_t needed) {
  return fail_at(
      size, ErrorCode::Truncated,
      {"the file is cut short: it has ", size, " bytes and needs at least ", needed, ". Download it again."});
}

Failure over_limit(const char* what, uint64_t limit) {
  return fail(ErrorCode::LimitExceeded,
              {"the limit of ", limit, " ", what,
               " is exceeded. No known model needs more: check that the file is intact."});
}

Failure invalid_shape() {
  return damaged(
      {"its shape is not a list of at most ", limits::kRank, " whole numbers whose product is below 2^53"});
}

Failure overlapping(const Tensor& tensor, const Tensor& earlier) {
  return in_tensor(tensor.name, damaged({"its bytes overlap those of ", Quoted{earlier.name}}));
}

std::string quoted_list(std::span<const std::string> names, size_t most) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == most) return concat({list, " and ", names.size() - most, " more"});
    list += concat({i == 0 ? "" : i + 1 == names.size() ? " and " : ", ", Quoted{names[i]}});
  }
  return list;
}

}  // namespace tensorferry::format
