// WGSL that gives the true values of a weight on the GPU, and its dot product: what wgslWeight() returns.
#pragma once

#include <string>
#include <vector>

#include "core/bytes.h"
#include "tensor/tensor.h"

namespace tensorferry {

/// One buffer range of a tensor. A split tensor has several, in order.
struct Piece {
  uint64_t byte_length = 0;
  /// Bytes from the start of its binding, a multiple of 4. Only an offset that cannot be bound leaves any.
  uint32_t skew = 0;
};

/// The pieces of a weight's codes, and then of each companion.
using InputPieces = std::vector<std::vector<Piece>>;

struct WeightOptions {
  bool by_columns = false;  ///< The values are in the order of the transposed weight.
  uint32_t group = 0;
  uint32_t first_binding = 0;
  std::string prefix;
  bool has_vector = false;  ///< Whether to write the dot product.
  std::string vector;       ///< The caller's function that it reads.
  bool flush_halves = false;
};

/// What to bind at one of the text's bindings: the codebook, the parameters, or else a piece.
struct WeightBinding {
  bool is_codebook = false;
  bool is_parameters = false;
  uint32_t input = 0;
  uint32_t piece = 0;
};

struct WeightSource {
  std::string code;
  std::vector<WeightBinding> bindings;  ///< Numbered in order.
  /// The uniform buffer of what differs between weights of one type and shape. Most have none.
  std::vector<uint32_t> parameters;
  Bytes codebook;
  uint64_t rows = 0;     ///< Output features, of all experts.
  uint64_t columns = 0;  ///< Input features.
};

/// The text for the first of `tensors`, whose companions follow it.
Result<WeightSource> weight_source(const Tensors& tensors, const InputPieces& pieces,
                                   const WeightOptions& options);

}  // namespace tensorferry
