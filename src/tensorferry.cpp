#include "tensorferry.h"

#include "dtype/dtype.h"

namespace tensorferry {

std::string_view type_name(uint32_t ggml_id) {
  const Dtype* dtype = find_ggml_dtype(ggml_id);
  return dtype != nullptr ? dtype->name : "";
}

bool type_supported(uint32_t ggml_id) {
  const Dtype* dtype = find_ggml_dtype(ggml_id);
  return dtype != nullptr && dtype->kernel != nullptr;
}

std::optional<uint64_t> type_byte_size(uint32_t ggml_id, uint64_t count) {
  return type_supported(ggml_id) ? find_ggml_dtype(ggml_id)->byte_size(count) : std::nullopt;
}

DecodeStatus decode(uint32_t ggml_id, const void* stored, size_t stored_bytes, float* out, size_t count) {
  if (!type_supported(ggml_id)) return DecodeStatus::UnsupportedType;
  const Dtype& dtype = *find_ggml_dtype(ggml_id);
  if (count % dtype.block_size != 0) return DecodeStatus::PartialBlock;
  if (dtype.byte_size(count) != stored_bytes) return DecodeStatus::SizeMismatch;
  if (count > 0 && (stored == nullptr || out == nullptr)) return DecodeStatus::NullPointer;
  dtype.decode(static_cast<const uint8_t*>(stored), 0, count, out);
  return DecodeStatus::Ok;
}

}  // namespace tensorferry
