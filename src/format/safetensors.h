// The safetensors container: a 64-bit length, that many bytes of JSON, then the data.
#pragma once

#include "core/json.h"
#include "tensor/tensor.h"

namespace tensorferry::format {

inline constexpr uint64_t kSafetensorsLengthBytes = 8;

/// Adds the tensors of some members of a header, with offsets from the start of the file.
Status read_safetensors_entries(Json header, Range members, uint64_t data_start, Tensors& tensors);

/// Sorts a file's tensors, and checks that they follow one another from `data_start`. Gives where they end.
Result<uint64_t> check_safetensors_layout(Tensors& tensors, uint64_t data_start,
                                          std::optional<uint64_t> file_size);

}  // namespace tensorferry::format
