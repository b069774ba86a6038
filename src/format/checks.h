// The checks and errors that every container shares.
#pragma once

#include <compare>

#include "tensor/tensor.h"

namespace tensorferry::format {

/// A run of a tensor's bytes.
struct Placed {
  uint32_t file = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  TensorIndex tensor = 0;

  auto operator<=>(const Placed&) const = default;
};

/// Sorts by file and offset. An empty tensor comes before the one that starts where it does.
void sort_by_position(Tensors& tensors);

/// Checks that a file's sorted tensors do not overlap, and that they fit in it if its size is known.
Status check_extents(const Tensors& tensors, std::optional<uint64_t> file_size);

/// For a tensor whose type has a size.
Status check_size(const Tensor& tensor);

/// A header that breaks its format's rules, with the remedy added to the cause.
Failure damaged(TextParts cause, ErrorCode code = ErrorCode::Malformed);
Failure truncated(uint64_t size, uint64_t needed);
Failure over_limit(const char* what, uint64_t limit);
Failure invalid_shape();
Failure overlapping(const Tensor& tensor, const Tensor& earlier);

/// `"a", "b" and "c"`, or `"a", "b" and 7 more`, for a message.
std::string quoted_list(std::span<const std::string> names, size_t most);

}  // namespace tensorferry::format
