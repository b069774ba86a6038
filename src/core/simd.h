// 128-bit vectors on compiler vector extensions: one source for wasm SIMD, SSE and NEON.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/bytes.h"

#if defined(__wasm_simd128__)
#include <wasm_simd128.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#include <tmmintrin.h>
#endif

#define TF_INLINE [[gnu::always_inline]] inline
#define TF_UNROLL _Pragma("GCC unroll 16")

namespace tensorferry::simd {

using U8 [[gnu::vector_size(16)]] = uint8_t;
using I8 [[gnu::vector_size(16)]] = int8_t;
using U16 [[gnu::vector_size(16)]] = uint16_t;
using I16 [[gnu::vector_size(16)]] = int16_t;
using U32 [[gnu::vector_size(16)]] = uint32_t;
using I32 [[gnu::vector_size(16)]] = int32_t;
using U64 [[gnu::vector_size(16)]] = uint64_t;
using F32 [[gnu::vector_size(16)]] = float;
using F64 [[gnu::vector_size(16)]] = double;

/// The same bits as another vector type.
template <class To>
TF_INLINE constexpr To as(auto vector) {
  return std::bit_cast<To>(vector);
}

/// `table[index]` in each lane; indices are below 16.
TF_INLINE U8 lookup(U8 table, U8 index) {
#if defined(__wasm_simd128__)
  return as<U8>(wasm_i8x16_swizzle(as<v128_t>(table), as<v128_t>(index)));
#elif defined(__aarch64__)
  return as<U8>(vqtbl1q_u8(as<uint8x16_t>(table), as<uint8x16_t>(index)));
#else
  return as<U8>(_mm_shuffle_epi8(as<__m128i>(table), as<__m128i>(index)));
#endif
}

/// Whether any bit is set.
TF_INLINE bool any(auto vector) {
#if defined(__wasm_simd128__)
  return wasm_v128_any_true(as<v128_t>(vector));
#else
  return (as<U64>(vector)[0] | as<U64>(vector)[1]) != 0;
#endif
}

/// The low 16 bits of each lane of `a`, then of `b`. Lanes are within the range of int16_t.
TF_INLINE I16 narrow(I32 a, I32 b) {
#if defined(__wasm_simd128__)
  return as<I16>(wasm_i16x8_narrow_i32x4(as<v128_t>(a), as<v128_t>(b)));
#else
  return __builtin_shufflevector(as<I16>(a), as<I16>(b), 0, 2, 4, 6, 8, 10, 12, 14);
#endif
}

/// The low byte of each lane of `a`, then of `b`. Lanes are within the range of int8_t.
TF_INLINE I8 narrow(I16 a, I16 b) {
#if defined(__wasm_simd128__)
  return as<I8>(wasm_i8x16_narrow_i16x8(as<v128_t>(a), as<v128_t>(b)));
#else
  return __builtin_shufflevector(as<I8>(a), as<I8>(b), 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                 30);
#endif
}

/// Lane by lane. Where `b` is NaN the result is `a`.
TF_INLINE auto min(auto a, decltype(a) b) { return b < a ? b : a; }
TF_INLINE auto max(auto a, decltype(a) b) { return a < b ? b : a; }

TF_INLINE F32 splat(float value) { return F32{value, value, value, value}; }

/// Hides a constant from the optimiser. V8 rebuilds a visible vector constant at each use, in four
/// instructions; a hidden one is built once and stays in a register.
template <class Vector>
TF_INLINE Vector pinned(Vector constant) {
#if defined(__wasm_simd128__)
  const volatile Vector opaque = constant;
  return opaque;
#else
  return constant;
#endif
}

/// `(byte >> shift) & mask` in each lane. x86 has no byte shift, so this shifts pairs and masks the spill.
TF_INLINE U8 field(U8 bytes, int shift, U8 mask) { return as<U8>(as<U16>(bytes) >> shift) & mask; }

/// `byte << shift` in each lane, for bytes that lose no bits.
TF_INLINE U8 shift_up(U8 bytes, int shift) { return as<U8>(as<U16>(bytes) << shift); }

/// Lanes of `a` and `b` alternately, from their low or high halves.
TF_INLINE U8 zip_low(U8 a, U8 b) {
  return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
TF_INLINE U8 zip_high(U8 a, U8 b) {
  return __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}
TF_INLINE U16 zip_low(U16 a, U16 b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
TF_INLINE U16 zip_high(U16 a, U16 b) { return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }

/// The low or high half, each lane twice as wide.
TF_INLINE I16 widen_low(I8 v) {
  return __builtin_convertvector(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7), I16);
}
TF_INLINE I16 widen_high(I8 v) {
  return __builtin_convertvector(__builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15), I16);
}
TF_INLINE I32 widen_low(I16 v) {
  return __builtin_convertvector(__builtin_shufflevector(v, v, 0, 1, 2, 3), I32);
}
TF_INLINE I32 widen_high(I16 v) {
  return __builtin_convertvector(__builtin_shufflevector(v, v, 4, 5, 6, 7), I32);
}
TF_INLINE F64 widen_low(F32 v) { return __builtin_convertvector(__builtin_shufflevector(v, v, 0, 1), F64); }
TF_INLINE F64 widen_high(F32 v) { return widen_low(__builtin_shufflevector(v, v, 2, 3, 2, 3)); }

TF_INLINE F32 to_float(I32 v) { return __builtin_convertvector(v, F32); }

/// Sixteen signed bytes as floats.
TF_INLINE std::array<F32, 4> to_floats(U8 bytes) {
  const I16 low = widen_low(as<I8>(bytes));
  const I16 high = widen_high(as<I8>(bytes));
  return {to_float(widen_low(low)), to_float(widen_high(low)), to_float(widen_low(high)),
          to_float(widen_high(high))};
}

}  // namespace tensorferry::simd
