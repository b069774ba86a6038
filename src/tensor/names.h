// The public spelling of each enum of a tensor. js/location.ts has the same names as types.
#pragma once

#include <algorithm>
#include <array>

#include "tensor/tensor.h"

namespace tensorferry {

/// An enum's names, in the order of its values.
template <class Enum>
inline constexpr auto kNames = nullptr;

template <>
inline constexpr auto kNames<Role> =
    std::to_array<std::string_view>({"other", "embedding", "lm_head", "norm", "matmul", "conv", "expert",
                                     "router", "vision", "audio", "projector"});

template <>
inline constexpr auto kNames<Layout> = std::to_array<std::string_view>({"", "row", "column"});

template <>
inline constexpr auto kNames<CompanionRole> =
    std::to_array<std::string_view>({"scales", "biases", "zeroPoints", "groupIndex", "globalScale", "shape",
                                     "nestedScales", "nestedTable", "codeTable"});

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  const auto found = std::ranges::find(kNames<Enum>, name);
  if (found == kNames<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames<Enum>.begin());
}

}  // namespace tensorferry
