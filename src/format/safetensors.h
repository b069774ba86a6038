// The safetensors container: a 64-bit length, that many bytes of JSON, then the data.
#pragma once

#include "format/tensor.h"

namespace tensorferry::format {

inline constexpr uint64_t kSafetensorsLengthBytes = 8;

/// The tensors of a header: sorted, checked, and with offsets from the start of the file.
Result<Tensors> safetensors_tensors(Json header, uint64_t data_start, std::optional<uint64_t> file_size);

}  // namespace tensorferry::format
