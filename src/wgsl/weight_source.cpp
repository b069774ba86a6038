#include "wgsl/weight_source.h"

#include <numeric>

#include "scheme/storage_of.h"
#include "wgsl/codebook.h"
#include "wgsl/companion_source.h"

namespace tensorferry {
namespace {

using enum PackedMatrix::Order;

constexpr uint64_t kGroupColumns = 8;

/// Rows that are whole blocks are found by their number, which cannot overflow as an element's index can.
PackedMatrix by_rows_if_possible(PackedMatrix codes) {
  if (codes.order == Flat && codes.columns % codes.dtype->block_size == 0) {
    codes.order = PaddedRows;
    codes.row_bytes = codes.dtype->covering_bytes(codes.columns);
  }
  return codes;
}

/// Decides how a weight's values can be read many at a time, and writes its text.
struct WeightWriter {
  Status write() {
    if (codes.order == Flat && codes.elements() > UINT32_MAX) {
      return fail(ErrorCode::LimitExceeded, {"WGSL cannot number its ", codes.elements(),
                                             " values, as its rows are not whole blocks."});
    }
    TF_CHECK(include_readable_type(text, *codes.dtype, options.flush_halves));
    const uint64_t span = span_columns();
    const uint64_t span_bytes = codes.dtype->covering_bytes(span);
    const bool is_wide =
        codes.order == PaddedRows && !is_transposed && (span_bytes | codes.row_bytes) % 16 == 0;
    binder.add_matrix(text, codes, is_wide);
    if (scaling != nullptr) TF_CHECK(add_companions(text, binder, *scaling));
    add_codebook();

    const bool reads_eights = reads_along(kGroupColumns) && cell_width() % kGroupColumns == 0 &&
                              (scaling == nullptr || !scaling->group_index);
    text.set("is_transposed", is_transposed ? 1 : 0);
    text.set("reads_eights", reads_eights ? 1 : 0);
    text.set("reads_singly", !reads_eights || source.columns % kGroupColumns != 0 ? 1 : 0);
    text.include("weight");
    if (options.has_vector) add_dot_product(span);
    binder.declare_parameters(text);
    return {};
  }

  /// A part of a large block. Of small ones, 64 values where a row allows: two blocks of Q4_0 or Q8_0 start
  /// at a word, and 4-bit codes need that many to outweigh their scales.
  [[nodiscard]] uint64_t span_columns() const {
    if (codes.dtype->block_size > 32) return text.get("part_values");
    return source.columns % 64 == 0 && codes.dtype->covering_bytes(32) < 64 ? 64 : 32;
  }

  /// Whether each `count` columns of a row, from a multiple of that, are as many stored values in sequence.
  [[nodiscard]] bool reads_along(uint64_t count) const {
    if (is_transposed != (codes.order == DownRows)) return false;
    if (codes.order == PaddedRows) return true;
    const bool has_one_start = codes.order == DownRows ? codes.rows == source.columns : codes.rows == 1;
    return (has_one_start || source.columns % count == 0) && binder.piece_alignment(codes) % count == 0;
  }

  /// How many columns of a row share a cell; 0 if they all do.
  [[nodiscard]] uint64_t cell_width() const {
    if (scaling == nullptr || scaling->uniform()) return 0;
    const uint64_t width = is_transposed ? scaling->block_rows : scaling->block_columns;
    return width == source.columns ? 0 : width;
  }

  /// Whether a dot product can find out, a span at a time, that a group index leaves its runs whole.
  [[nodiscard]] bool can_check_groups(uint64_t span) const {
    if (scaling == nullptr || !scaling->group_index) return true;
    const bool indexes_inputs = scaling->groups_are_rows == is_transposed;
    const bool starts_spans = scaling->group_index->elements() == source.columns;
    return indexes_inputs && starts_spans && binder.piece_alignment(*scaling->group_index) % span == 0;
  }

  void add_codebook() {
    source.codebook = codebook_words(*codes.dtype);
    if (source.codebook.empty()) return;
    text.append({binder.bind({.is_codebook = true}),
                 "var<storage> tf_codebook: array<u32>;\n"
                 "fn tf_codebook_word(index: u32) -> u32 { return tf_codebook[index]; }\n"});
  }

  void add_dot_product(uint64_t span) {
    const uint64_t run = std::gcd(std::gcd(span, text.get("run_values")), cell_width());
    const bool reads_across = is_transposed && text.get("has_fours") != 0 && codes.columns % 4 == 0;
    // A scale cannot be factored out of values that are rounded to halves.
    const bool has_runs = (reads_across || reads_along(span)) && run % kGroupColumns == 0 &&
                          can_check_groups(span) && text.get("stands_for_f16") == 0;
    text.set("span_columns", span);
    text.set("spans", divide_up(source.columns, span));
    text.set("has_runs", has_runs ? 1 : 0);
    text.set("has_odd_spans", !has_runs || source.columns % span != 0 || text.get("has_groups") != 0 ? 1 : 0);
    text.set("reads_across", reads_across ? 1 : 0);
    text.set("rows_at_once", 4);
    text.set("run_columns", run);
    text.set("runs_in_span", span / run);
    text.set("groups_in_run", run / kGroupColumns);
    text.set("later_groups_in_run", has_runs ? run / kGroupColumns - 1 : 0);
    text.include("dot");
  }

  const PackedMatrix codes;
  const Scaling* scaling;
  bool is_transposed;
  const WeightOptions& options;
  WeightBinder binder;
  WeightSource& source;
  ShaderText& text;
};

}  // namespace

Result<WeightSource> weight_source(const Tensors& tensors, const InputPieces& pieces,
                                   const WeightOptions& options) {
  TF_CHECK(check_identifier("prefix", options.prefix));
  if (options.has_vector) TF_CHECK(check_identifier("vector", options.vector));
  const Tensor& weight = tensors[0];
  const size_t rank = weight.shape.size();
  // Without an original shape, a weight stored by columns still states the shape that it had before.
  const bool shape_is_turned = options.by_columns && weight.extra().original_shape.empty();
  TF_TRY(storage, storage_of(tensors, 0, shape_is_turned));
  const Scaling* scaling = storage.scaling.get();
  const bool is_transposed =
      rank >= 2 && (options.by_columns || (scaling != nullptr && scaling->groups_are_rows));

  PackedMatrix& codes = storage.codes;
  WeightSource source{.rows = codes.rows, .columns = codes.columns};
  if (is_transposed && codes.elements() > 0) {
    const uint64_t experts = rank == 2 ? 1 : codes.rows / weight.shape[rank - 2];
    if (shape_is_turned && scaling == nullptr && codes.order == Flat) {
      codes.rows = experts * weight.shape[rank - 1];
      codes.columns = weight.shape[rank - 2];
    }
    source = {.rows = experts * codes.columns, .columns = codes.rows / experts};
  }
  if (std::max({source.rows, source.columns, codes.rows}) > INT32_MAX)
    return fail(ErrorCode::LimitExceeded, {"WGSL cannot number its rows and columns, which reach 2^31."});

  ShaderText text;
  text.set("rows", source.rows);
  text.set("columns", source.columns);
  if (codes.elements() == 0) {
    text.include("empty");
  } else {
    TF_CHECK((WeightWriter{
        by_rows_if_possible(codes), scaling, is_transposed, options, {pieces, options, source}, source, text}
                  .write()));
  }
  source.code = text.with_prefix(options.prefix);
  if (options.has_vector) {
    // The parameter takes its name from the caller's function, so that it cannot hide it.
    source.code +=
        concat({"fn ", options.prefix, "_vector(", options.vector, "_index: u32) -> vec4f { return ",
                options.vector, "(", options.vector, "_index); }\n"});
  }
  return source;
}

}  // namespace tensorferry
