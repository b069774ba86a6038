// What names and types say about tensors that no recogniser has accounted for. These rules are why an unknown
// scheme, or an unknown addition to a known one, is refused and not decoded wrongly.
#pragma once

#include "tensor/table.h"

namespace tensorferry::scheme {

/// Whether the tensor could be the codes of any scheme. It is cheap, and false for nearly all of a plain
/// model.
bool may_hold_codes(const Tensor& tensor);

/// How likely it is that a tensor which no recogniser matches is codes all the same.
enum class Suspicion : uint8_t {
  None,
  WithScales,    ///< If a sibling looks like a scale.
  WithSettings,  ///< Also if the model is quantized, or may be.
  Certain,
};

/// `unknown_method`: the model is quantized in a way that nothing here knows, so less can be ruled out.
Suspicion suspicion_of(const Tensor& tensor, bool unknown_method);

/// The start that an unmatched tensor's siblings would share with it.
std::string_view stem_of(const Tensor& tensor);

/// The name under which the weight of these codes is listed: `P.weight` for `P.qweight`.
std::string weight_name(const Tensor& codes);

/// The method that stores its weights as this tensor and its siblings, if it is one that is known not to be
/// supported; else null.
const char* foreign_method(const TensorTable& table, const Tensor& codes);

// `rest` is a sibling's name after the stem and the dot or underscore that follows it.

/// Whether the sibling is known to leave the weight's values alone: a layer's bias, what applies to
/// activations, or a tensor of another module.
bool is_harmless(std::string_view rest);
/// Whether the sibling is evidence of quantization.
bool looks_like_scales(std::string_view rest);

}  // namespace tensorferry::scheme
