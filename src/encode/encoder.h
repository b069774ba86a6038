// The types in which decoded values can be stored again.
#pragma once

#include "core/result.h"
#include "dtype/dtype.h"

namespace tensorferry {

struct Encoder {
  std::string_view dtype_name;
  /// Writes `count` values, which are whole blocks of the type, to `out`, which is aligned for one element of
  /// it. Returns false if a value cannot be stored; `out` then holds nothing of use.
  bool (*encode)(const float* values, size_t count, uint8_t* out);
};

/// Null unless the type is F64, F32, F16, BF16, Q8_0 or Q4_0.
const Encoder* find_encoder(const Dtype& dtype);

/// The error for a type that find_encoder() does not know.
inline Failure no_encoder(const Dtype& dtype) {
  return fail(ErrorCode::UnsupportedDtype,
              {"Values can be encoded as F64, F32, F16, BF16, Q8_0 or Q4_0, not as ", dtype.name, "."});
}

/// The error for an encoder that returned false.
inline Failure cannot_store_as(const Dtype& dtype) {
  if (dtype.kind == DtypeKind::Quantized) {
    return fail(ErrorCode::F16Overflow, {"a value is NaN, infinite or too large for the f16 scales of ",
                                         dtype.name, ". Use f32 instead."});
  }
  const char* limit = dtype.name == "F16" ? ", whose limit is 65504" : "";
  return fail(ErrorCode::F16Overflow,
              {"a finite value is too large for ", dtype.name, limit, ". Use f32 instead."});
}

}  // namespace tensorferry
