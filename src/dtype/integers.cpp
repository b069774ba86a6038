// Integers of 2 to 64 bits, and F64, as floats.
#include <algorithm>
#include <utility>

#include "dtype/block_decoding.h"

namespace tensorferry::kernels {
namespace {

/// Sixteen whole elements.
template <class T>
struct Elements {
  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    TF_UNROLL for (size_t i = 0; i < 16; i += 4) {
      using Four [[gnu::vector_size(4 * sizeof(T))]] = T;
      Four four;
      std::memcpy(&four, stored + i * sizeof(T), sizeof four);
      store(out + i, __builtin_convertvector(four, F32));
    }
  }
};

/// A stream of `Bits`-bit codes, lowest bit first. Each 16-bit lane takes the two bytes that hold its code,
/// multiplies the code up to its top, and shifts it back down. AWQ stores each eight as 0 2 4 6 1 3 5 7.
template <int Bits, class Lanes, bool AwqOrder = false>
struct BitStream {
  static constexpr int first_bit(size_t lane) {
    return static_cast<int>(AwqOrder ? lane / 2 + lane % 2 * 4 : lane) * Bits;
  }

  template <size_t... Byte>
  TF_INLINE static U8 byte_sources(std::index_sequence<Byte...> /*unused*/) {
    return pinned(U8{static_cast<uint8_t>(first_bit(Byte / 2) / 8 + Byte % 2)...});
  }

  template <size_t... Lane>
  TF_INLINE static U16 multipliers(std::index_sequence<Lane...> /*unused*/) {
    return pinned(U16{static_cast<uint16_t>(1 << (16 - Bits - first_bit(Lane) % 8))...});
  }

  TF_INLINE void operator()(const uint8_t* stored, float* out) const {
    TF_UNROLL for (int i = 0; i < 8; ++i) {
      // The last loads start early, so that none reads past the group.
      const int start = std::min(i * Bits, 8 * Bits - 8);
      const uint64_t packed = load<uint64_t>(stored + start) >> (8 * (i * Bits - start));
      const U16 raised = as<U16>(lookup(as<U8>(U64{packed, 0}), sources)) * raise;
      const auto codes = as<I16>(as<Lanes>(raised) >> (16 - Bits));
      store(out + 8 * i, to_float(widen_low(codes)));
      store(out + 8 * i + 4, to_float(widen_high(codes)));
    }
  }

  U8 sources = byte_sources(std::make_index_sequence<16>());
  U16 raise = multipliers(std::make_index_sequence<8>());
};

constexpr IntegerCodes codes_of_width(uint8_t bits, bool is_signed) {
  return {.lowest = static_cast<int16_t>(is_signed ? -(1 << (bits - 1)) : 0), .bits = bits};
}

template <class T>
constexpr Kernel kElements =
    make_kernel<Elements<T>, 16, 16 * sizeof(T),
                sizeof(T) == 1 ? codes_of_width(8, std::is_signed_v<T>) : IntegerCodes{}>();

template <int Bits, class Lanes, bool AwqOrder = false>
constexpr Kernel kBitStream = make_kernel<BitStream<Bits, Lanes, AwqOrder>, 64, 8 * Bits,
                                          codes_of_width(Bits, std::is_same_v<Lanes, I16>)>();

}  // namespace

constexpr Kernel kI8 = kElements<int8_t>;
constexpr Kernel kI16 = kElements<int16_t>;
constexpr Kernel kI32 = kElements<int32_t>;
constexpr Kernel kI64 = kElements<int64_t>;
constexpr Kernel kU8 = kElements<uint8_t>;
constexpr Kernel kU16 = kElements<uint16_t>;
constexpr Kernel kU32 = kElements<uint32_t>;
constexpr Kernel kU64 = kElements<uint64_t>;
constexpr Kernel kF64 = kElements<double>;
constexpr Kernel kU2 = kBitStream<2, U16>;
constexpr Kernel kU3 = kBitStream<3, U16>;
constexpr Kernel kU4 = kBitStream<4, U16>;
constexpr Kernel kU5 = kBitStream<5, U16>;
constexpr Kernel kU6 = kBitStream<6, U16>;
constexpr Kernel kI2 = kBitStream<2, I16>;
constexpr Kernel kI4 = kBitStream<4, I16>;
constexpr Kernel kAwq = kBitStream<4, U16, true>;

}  // namespace tensorferry::kernels
