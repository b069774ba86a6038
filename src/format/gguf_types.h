// What a GGUF tensor's type id means, and when it cannot be trusted.
#pragma once

#include "tensor/tensor.h"

namespace tensorferry::format {

/// Sets the type and size of a tensor that has its shape, or else its problem.
Status set_ggml_type(Tensor& tensor, uint32_t type_id);

/// Forks of ggml give its newer ids to blocks of their own, and a file does not say who wrote it. Only the
/// room that a tensor has, up to the next one, tells them apart. Padding hides the difference in a small
/// tensor, so one misfit gives a problem to all tensors of its type. `tensors` are sorted.
void mark_foreign_blocks(Tensors& tensors, uint64_t alignment, std::optional<uint64_t> file_size);

}  // namespace tensorferry::format
