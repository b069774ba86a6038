#include "wgsl/bound_matrix.h"

#include <algorithm>
#include <numeric>

#include "core/text.h"

namespace tensorferry {
namespace {

using enum PackedMatrix::Order;

constexpr uint32_t kWideBytes = 16;

/// What starts `bytes` into the matrix: a row or, in Flat order, an element.
uint64_t position_at(const PackedMatrix& matrix, uint64_t bytes) {
  if (matrix.order == PaddedRows) return bytes / matrix.row_bytes;
  if (matrix.order == DownRows) return bytes / matrix.columns * 8 / matrix.code_bits();
  return bytes / matrix.dtype->block_bytes * matrix.dtype->block_size;
}

}  // namespace

std::string WeightBinder::bind(WeightBinding binding) {
  source_.bindings.push_back(binding);
  return concat(
      {"@group(", options_.group, ") @binding(", options_.first_binding + source_.bindings.size() - 1, ") "});
}

std::string WeightBinder::parameter(uint32_t word) {
  const size_t index = source_.parameters.size();
  source_.parameters.push_back(word);
  return concat({kOuterPrefix, "parameters[", index / 4, "][", index % 4, "]"});
}

void WeightBinder::declare_parameters(ShaderText& text) {
  std::vector<uint32_t>& parameters = source_.parameters;
  if (parameters.empty()) return;
  parameters.resize(round_up(parameters.size(), 4));
  text.append({bind({.is_parameters = true}), "var<uniform> tf_parameters: array<vec4u, ",
               parameters.size() / 4, ">;\n"});
}

void WeightBinder::add_matrix(ShaderText& text, const PackedMatrix& matrix, bool wide) {
  const std::vector<Piece>& pieces = pieces_[matrix.input];
  for (const Piece& piece : pieces) wide &= piece.skew == 0 && piece.byte_length % kWideBytes == 0;
  text.set("unit_bytes", wide ? kWideBytes : 4);
  text.set("unit_stride", matrix.order == DownRows ? matrix.columns : 1);
  text.set("stored_columns", matrix.columns);
  text.set("row_bytes", matrix.order == PaddedRows ? matrix.row_bytes : 0);
  text.set("runs_down", matrix.order == DownRows ? 1 : 0);
  text.include("matrix");

  // Both functions try the pieces in turn; the last needs no test.
  std::string piece_at = "fn tf_piece_at(position: u32) -> tf_Piece {\n";
  std::string stored_word = "fn tf_stored_word(block: tf_Block, index: u32) -> u32 {\n";
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < pieces.size(); ++i) {
    const bool is_last = i + 1 == pieces.size();
    text.append({bind({.input = matrix.input, .piece = i}), "var<storage> tf_memory", i, ": array<",
                 wide ? "vec4u" : "u32", ">;\n"});
    const uint64_t first = position_at(matrix, bytes);
    bytes += pieces[i].byte_length;
    if (!is_last) {
      piece_at += concat({"if position < ", position_at(matrix, bytes), "u "});
      stored_word += concat({"if block.piece == ", i, "u "});
    }
    piece_at += concat({"{ return tf_Piece(", i, "u, ", first, "u, ",
                        pieces[i].skew == 0 ? "0u" : parameter(pieces[i].skew / 4), "); }\n"});
    stored_word += concat({"{ let unit = tf_memory", i,
                           wide ? "[block.origin + index / 4u]; return unit[index % 4u]; }\n"
                                : "[block.origin + index * tf_unit_stride]; return unit; }\n"});
  }
  text.append({piece_at, "}\n", stored_word, "}\n"});
}

uint64_t WeightBinder::piece_alignment(const PackedMatrix& matrix) const {
  uint64_t alignment = 0;
  uint64_t bytes = 0;
  for (const Piece& piece : pieces_[matrix.input]) {
    alignment = std::gcd(alignment, position_at(matrix, bytes));
    bytes += piece.byte_length;
  }
  return alignment;
}

Status include_readable_type(ShaderText& text, const Dtype& dtype, bool flush_halves) {
  std::string stem = dtype.wgsl == nullptr ? "" : dtype.wgsl;
  if (stem.empty() && dtype.kind == DtypeKind::Exact)
    stem = dtype.block_bytes >= 4 ? to_lower(dtype.name) : dtype.name[0] == 'I' ? "signed" : "unsigned";
  if (stem.empty())
    return fail(ErrorCode::UnsupportedDtype, {dtype.name, " has no real values, so WGSL cannot give them."});
  text.set(flush_halves ? "flush_halves" : "hardware_halves", 1);
  text.include_type(dtype, stem);
  return {};
}

}  // namespace tensorferry
