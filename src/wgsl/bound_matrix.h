// Declares the bindings of a weight's WGSL, and the functions that read each bound tensor.
#pragma once

#include "codec/packed_matrix.h"
#include "wgsl/shader_text.h"
#include "wgsl/weight_source.h"

namespace tensorferry {

class WeightBinder {
 public:
  WeightBinder(const InputPieces& pieces, const WeightOptions& options, WeightSource& source)
      : pieces_(pieces), options_(options), source_(source) {}

  /// Takes the next binding, and returns the attributes that declare it.
  std::string bind(WeightBinding binding);
  /// Adds a word to the parameters, and returns the expression that reads it.
  std::string parameter(uint32_t word);
  /// Declares the parameters, if there are any. Call it last.
  void declare_parameters(ShaderText& text);

  /// Adds shaders/weight/matrix.wgsl and the bindings to a text that holds the matrix's type.
  /// `wide`: bind `vec4u`, where the pieces allow.
  void add_matrix(ShaderText& text, const PackedMatrix& matrix, bool wide);

  /// The greatest common divisor of the rows (or, in Flat order, the elements) at which pieces start.
  [[nodiscard]] uint64_t piece_alignment(const PackedMatrix& matrix) const;

 private:
  const InputPieces& pieces_;
  const WeightOptions& options_;
  WeightSource& source_;
};

/// Starts a text with the snippet of the type, which may also be a wide integer or F64.
Status include_readable_type(ShaderText& text, const Dtype& dtype, bool flush_halves);

}  // namespace tensorferry
