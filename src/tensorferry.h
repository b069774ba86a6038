// tensorferry's decoders and encoders for native C++17 programs, by ggml type id. Every function is
// thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tensorferry {

enum class DecodeStatus : uint8_t {
  Ok,
  UnsupportedType,  ///< The id is unknown or retired.
  PartialBlock,     ///< The count is not a multiple of the type's block size.
  SizeMismatch,     ///< The stored size is not that of `count` values.
  NullPointer,
};

enum class EncodeStatus : uint8_t {
  Ok,
  UnsupportedType,  ///< The type is not F64, F32, F16, BF16, Q8_0 or Q4_0.
  PartialBlock,
  SizeMismatch,
  NullPointer,
  /// A finite value is too large for the type or its scales; or, for Q8_0 and Q4_0, one is NaN or infinite.
  Unstorable,
};

/// The type's name, such as "Q4_K", retired types included. Empty for an unknown id.
std::string_view type_name(uint32_t ggml_id);

/// Whether decode() accepts the type.
bool type_supported(uint32_t ggml_id);

/// The bytes that `count` values take. Absent for an unsupported type, a partial block, or 2^53 bytes or
/// more.
std::optional<uint64_t> type_byte_size(uint32_t ggml_id, uint64_t count);

/// Decodes `count` values to the same floats as ggml; integers and F64 round to nearest. `stored` may have
/// any alignment and must not overlap `out`. Unless the result is Ok, nothing is written.
DecodeStatus decode(uint32_t ggml_id, const void* stored, size_t stored_bytes, float* out, size_t count);

/// Stores `count` values: floats round to nearest even, and Q8_0 and Q4_0 get the bytes of ggml's reference
/// quantizers. `stored` must not overlap `values`, and for a float type is aligned for one element. After
/// Unstorable it holds nothing of use; after any other failure nothing is written.
EncodeStatus encode(uint32_t ggml_id, const float* values, size_t count, void* stored, size_t stored_bytes);

}  // namespace tensorferry
