#include <algorithm>
#include <array>

#include "core/half.h"
#include "encode/encoder.h"
#include "encode/quantizer_kernels.h"

namespace tensorferry {
namespace {

template <class Float>
bool copy_as(const float* values, size_t count, uint8_t* out) {
  std::copy_n(values, count, reinterpret_cast<Float*>(out));
  return true;
}

template <auto Narrow>
bool narrow_with(const float* values, size_t count, uint8_t* out) {
  return Narrow(values, count, reinterpret_cast<uint16_t*>(out));
}

constexpr auto kEncoders = std::to_array<Encoder>({
    {"F32", copy_as<float>},
    {"F16", narrow_with<narrow_to_f16>},
    {"BF16", narrow_with<narrow_to_bf16>},
    {"F64", copy_as<double>},
    {"Q8_0", quantize_q8_0},
    {"Q4_0", quantize_q4_0},
});

}  // namespace

const Encoder* find_encoder(const Dtype& dtype) {
  const auto found = std::ranges::find(kEncoders, dtype.name, &Encoder::dtype_name);
  return found == kEncoders.end() ? nullptr : &*found;
}

}  // namespace tensorferry
