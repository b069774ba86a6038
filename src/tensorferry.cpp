#include "tensorferry.h"

#include "dtype/dtype.h"
#include "encode/encoder.h"

namespace tensorferry {
namespace {

/// What decoding and encoding both require of their arguments.
template <class Outcome>
Outcome check_buffers(const Dtype& dtype, const void* stored, size_t stored_bytes, const float* values,
                      size_t count) {
  if (count % dtype.block_size != 0) return Outcome::PartialBlock;
  if (dtype.byte_size(count) != stored_bytes) return Outcome::SizeMismatch;
  if (count > 0 && (stored == nullptr || values == nullptr)) return Outcome::NullPointer;
  return Outcome::Ok;
}

}  // namespace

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
  const auto status = check_buffers<DecodeStatus>(dtype, stored, stored_bytes, out, count);
  if (status == DecodeStatus::Ok) dtype.decode(static_cast<const uint8_t*>(stored), 0, count, out);
  return status;
}

EncodeStatus encode(uint32_t ggml_id, const float* values, size_t count, void* stored, size_t stored_bytes) {
  const Dtype* dtype = find_ggml_dtype(ggml_id);
  const Encoder* encoder = dtype != nullptr ? find_encoder(*dtype) : nullptr;
  if (encoder == nullptr) return EncodeStatus::UnsupportedType;
  const auto status = check_buffers<EncodeStatus>(*dtype, stored, stored_bytes, values, count);
  if (status != EncodeStatus::Ok) return status;
  return encoder->encode(values, count, static_cast<uint8_t*>(stored)) ? status : EncodeStatus::Unstorable;
}

}  // namespace tensorferry
