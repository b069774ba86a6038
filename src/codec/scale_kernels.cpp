#include "codec/scale_kernels.h"

#include <algorithm>

#include "core/simd.h"

namespace tensorferry {
namespace {

using namespace simd;

/// Replaces each four values with `map(four, index of the first, how many of the four exist)`.
TF_INLINE void map_fours(float* values, size_t count, auto map) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) store(values + i, map(load<F32>(values + i), i, 4));
  if (i == count) return;
  F32 tail{};
  std::memcpy(&tail, values + i, (count - i) * sizeof(float));
  tail = map(tail, i, count - i);
  std::memcpy(values + i, &tail, (count - i) * sizeof(float));
}

/// The first `lanes` of four 32-bit values.
template <class Vector>
TF_INLINE Vector load_lanes(const void* from, size_t lanes) {
  Vector vector{};
  std::memcpy(&vector, from, lanes * 4);
  return vector;
}

}  // namespace

void ScaleGrid::apply(size_t row, size_t column, size_t count, float* values) const {
  const float* row_scales = scales.data() + row_cells[row];
  const float* row_zeros = zeros.empty() ? nullptr : zeros.data() + row_cells[row];
  const float* row_biases = biases.empty() ? nullptr : biases.data() + row_cells[row];
  const F32 common_zero = splat(zero);
  const F32 no_bias = pinned(splat(-0.0F));  // Adding it keeps even the sign of a zero.
  const F32 factors = splat(row_factors.empty() ? factor : row_factors[row]);
  // `cells` reads four lanes from one of the three tables.
  const auto formula = [&](auto cells) {
    return [z = row_zeros ? cells(row_zeros) : common_zero, s = cells(row_scales),
            b = row_biases ? cells(row_biases) : no_bias,
            factors](F32 codes) { return ((codes - z) * s + b) * factors; };
  };

  if (!column_groups.empty()) {
    map_fours(values, count, [&, groups = column_groups.data() + column](F32 codes, size_t i, size_t lanes) {
      const auto at = load_lanes<U32>(groups + i, lanes);
      return formula([at](const float* of) { return F32{of[at[0]], of[at[1]], of[at[2]], of[at[3]]}; })(
          codes);
    });
  } else if (block_columns == 1) {
    map_fours(values, count, [&](F32 codes, size_t i, size_t lanes) {
      return formula([&](const float* of) { return load_lanes<F32>(of + column + i, lanes); })(codes);
    });
  } else {
    size_t run = block_columns - column % block_columns;
    for (size_t cell = column / block_columns; count > 0; ++cell, run = block_columns) {
      run = std::min(run, count);
      const auto value_of = formula([cell](const float* of) { return splat(of[cell]); });
      size_t i = 0;
      for (; i + 16 <= run; i += 16) {
#pragma GCC unroll 4
        for (size_t j = 0; j < 16; j += 4) store(values + i + j, value_of(load<F32>(values + i + j)));
      }
      map_fours(values + i, run - i, [&](F32 codes, size_t, size_t) { return value_of(codes); });
      values += run;
      count -= run;
    }
  }
}

void multiply_or_divide(std::span<float> values, float operand, bool divide) {
  const F32 operands = splat(operand);
  map_fours(values.data(), values.size(),
            [&](F32 four, size_t, size_t) { return divide ? four / operands : four * operands; });
}

void unpack_word_field(const uint8_t* words, size_t stride, size_t count, uint32_t shift, uint32_t bits,
                       float* out) {
  const U32 mask = U32{} + ((1U << bits) - 1);
  const bool crosses = shift + bits > 32;
  map_fours(out, count, [&](F32, size_t i, size_t lanes) {
    U32 field = load_lanes<U32>(words + 4 * i, lanes) >> shift;
    if (crosses) field |= load_lanes<U32>(words + stride + 4 * i, lanes) << (32 - shift);
    return to_float(as<I32>(field & mask));
  });
}

}  // namespace tensorferry
