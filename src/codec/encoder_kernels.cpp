#include <algorithm>

#include "codec/encoder.h"
#include "core/half.h"

namespace tensorferry {

Status encode_values(const Dtype& dtype, std::span<const float> values, uint8_t* out) {
  if (dtype.name == "F64") {
    std::ranges::copy(values, reinterpret_cast<double*>(out));
  } else if (dtype.name == "F32") {
    std::ranges::copy(values, reinterpret_cast<float*>(out));
  } else if (dtype.name != "F16" && dtype.name != "BF16") {
    return fail(ErrorCode::UnsupportedDtype,
                {"Values can be encoded as F64, F32, F16 or BF16, not as ", dtype.name, "."});
  } else if (const auto narrow = dtype.name == "F16" ? narrow_to_f16 : narrow_to_bf16;
             !narrow(values.data(), values.size(), reinterpret_cast<uint16_t*>(out))) {
    return fail(ErrorCode::F16Overflow,
                {"A finite value is too large for ", dtype.name, ". Encode it as F32."});
  }
  return {};
}

}  // namespace tensorferry
