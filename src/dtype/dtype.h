// The type table: the only place that says what a dtype is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dtype/codebooks.h"

namespace tensorferry {

enum class DtypeKind : uint8_t {
  Float,      ///< One float an element, exact in f32.
  Quantized,  ///< Blocks that carry their own scales.
  Codes,      ///< Codes that mean nothing without a companion tensor of scales.
  Exact,      ///< Integers and F64, which f32 cannot hold: they keep their own representation.
  RawOnly,    ///< Sized, but with no decoding to real numbers.
  Retired,    ///< A ggml id that has a name and nothing else.
};

/// For a type whose values are integer codes, perhaps times a scale and plus an offset.
struct IntegerCodes {
  int16_t lowest = 0;
  uint8_t bits = 0;         ///< The codes, less `lowest`, fit in this many. 0 for any other type.
  uint16_t group_size = 0;  ///< The codes that share a scale; 0 where the type holds no scales.
};

/// Where blocks are taken apart to: a signed byte for each code, and a scale and an offset for each run
/// of 16.
struct UnpackedBlocks {
  static constexpr size_t kRun = 16;

  /// The place of a later run.
  UnpackedBlocks operator+(size_t values) const {
    return {codes + values, scales + values / kRun, offsets + values / kRun};
  }

  uint8_t* codes;
  float* scales;
  float* offsets;
};

/// Decodes `groups` runs of `values` values each. It reads and writes exactly those, at any alignment.
struct Kernel {
  uint32_t values;
  void (*decode)(const uint8_t* stored, size_t groups, float* out);
  IntegerCodes codes;
  /// Stops short of the multiplication. Present where `codes` has a group size.
  void (*unpack)(const uint8_t* stored, size_t groups, UnpackedBlocks out) = nullptr;
};

/// The fields of a block that big-endian files reverse: `count` fields of `width` bytes from byte `offset`.
struct SwappedFields {
  uint8_t offset;
  uint8_t width;
  uint8_t count;
};

struct Dtype {
  static constexpr int kNoGgmlId = -1;

  std::string_view name;
  int ggml_id = kNoGgmlId;
  uint32_t block_size = 0;  ///< Elements in a block; 0 for a retired type.
  uint32_t block_bytes = 0;
  DtypeKind kind = DtypeKind::Retired;
  const Kernel* kernel = nullptr;
  const char* wgsl = nullptr;               ///< The snippet in shaders/types, without its extension.
  std::optional<SwappedFields> big_endian;  ///< Absent where no writer defines a big-endian layout.
  Codebook codebook = Codebook::None;
  const char* js_array = nullptr;                 ///< The typed array that holds an Exact type.
  double (*to_double)(const uint8_t*) = nullptr;  ///< Reads one element of an Exact type.

  /// Bytes in the whole blocks that cover `elements`. The caller has checked the size.
  [[nodiscard]] uint64_t covering_bytes(uint64_t elements) const;
  /// Absent if the type has no size, `elements` is not whole blocks, or the size is too large.
  [[nodiscard]] std::optional<uint64_t> byte_size(uint64_t elements) const;

  /// Decodes `count` values from value `skip` of the blocks at `stored`. Needs a kernel.
  void decode(const uint8_t* stored, size_t skip, size_t count, float* out) const;
  /// Turns whole big-endian blocks little-endian. Needs `big_endian`.
  void swap_byte_order(std::span<uint8_t> blocks) const;
};

std::span<const Dtype> all_dtypes();

/// Null for an unknown id.
const Dtype* find_ggml_dtype(uint64_t ggml_id);

/// Accepts any case and the aliases Q4_K_M and Q4K. Null for an unknown name.
const Dtype* find_dtype(std::string_view name);

}  // namespace tensorferry
