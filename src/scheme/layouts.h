// Steps that the recognisers of several writers share.
#pragma once

#include "scheme/recogniser.h"

namespace tensorferry::scheme {

/// A format of small floats whose scales are small floats too.
struct MicroFormat {
  std::string_view scheme;
  const char* dtype;
  uint8_t bits;
  uint8_t group_size;
  const char* scale_dtype;
};

inline constexpr MicroFormat kMxfp4{"mxfp4", "F4", 4, 32, "F8_E8M0"};
inline constexpr MicroFormat kMxfp8{"mxfp8", "F8_E4M3", 8, 32, "F8_E8M0"};
inline constexpr MicroFormat kNvfp4{"nvfp4", "F4", 4, 16, "F8_E4M3"};

/// Turns the last dimension from words of `word_bits` into the values of `bits` that they hold.
Status unpack_columns(Draft& draft, uint64_t word_bits, uint64_t bits);

/// Whether the scales are exactly one for each `size` values of the weight's rows.
bool has_row_groups(const Draft& draft, uint64_t size);

/// For a weight whose shape is already that of its values.
Status set_micro_format(Draft& draft, const MicroFormat& format, std::string_view packing);

/// Pairs of E2M1 codes in bytes: NVFP4, which has a global scale, or MXFP4.
Status set_fp4_pairs(Draft& draft, std::string_view global_suffix, std::string_view packing);

/// MLX's packing, which ollama shares. `bits` and `group_size` are 0 for the mode's default.
struct MlxMode {
  std::string_view mode;
  uint64_t bits = 0;
  uint64_t group_size = 0;
  bool operator==(const MlxMode&) const = default;
};
Status set_mlx_mode(Draft& draft, MlxMode mode, std::string_view biases_suffix, std::string_view packing);

/// Sets the block shape from the shape of the scales, or else from the one `stated` block that fits them.
Status set_grid(Draft& draft, std::span<const Block> stated);

/// One float for the tensor, for each expert or for each row.
Status add_global_scale(Draft& draft, const Tensor& scale);

/// ComfyUI uses other writers' names and shapes, but stores block scales in tiles and may rotate integers.
Status check_not_comfyui(const Draft& draft);

Status add_group_index(Draft& draft, const Tensor& index, uint64_t inputs);

/// Adds `weight_zero_point` and `weight_g_idx`, as compressed-tensors stores them, and requires those that
/// the settings call for. An I32 holds `packed_rows` zero points, down a column of the grid; 0 if they are
/// never packed.
Status add_zero_points_and_order(Draft& draft, uint64_t packed_rows);

}  // namespace tensorferry::scheme
