#include "wgsl/companion_source.h"

#include <bit>

#include "core/text.h"
#include "wgsl/codebook.h"

namespace tensorferry {
namespace {

struct CompanionWriter {
  /// Defines `tf_<name>_one` for a table, and sets `has_<name>`.
  Status add_table(std::string_view name, const PackedMatrix& matrix, ShaderText table = {},
                   bool wide = false) const {
    if (!codebook_words(*matrix.dtype).empty())
      return fail(ErrorCode::UnsupportedDtype,
                  {"WGSL cannot read a companion of type ", matrix.dtype->name, "."});
    TF_CHECK(include_readable_type(table, *matrix.dtype, text.get("flush_halves") != 0));
    binder.add_matrix(table, matrix, wide);
    text.set(concat({"has_", name}), 1);
    text.append_inner(table, name);
    return {};
  }

  /// Defines `tf_<name>()`. A number that differs from weight to weight stays out of the text.
  void add_number(const char* name, float value, bool differs) const {
    const auto bits = std::bit_cast<uint32_t>(value);
    text.append({"fn tf_", name, "() -> f32 { return bitcast<f32>(",
                 differs ? binder.parameter(bits) : concat({bits, "u"}), "); }\n"});
  }

  void add_grid() const {
    // Where a cell is one row high, slices make no difference.
    text.set("slice_rows", scaling.block_rows == 1 ? 1 : scaling.slice_rows);
    text.set("cell_rows", scaling.block_rows);
    text.set("cell_columns", scaling.block_columns);
    text.set("grid_rows", scaling.grid_rows);
    text.set("grid_columns", scaling.grid_columns);
    text.set("grouped_axis", scaling.groups_are_rows ? 0 : 1);
  }

  Status add_scales() const {
    add_number("scale", scaling.scale, !scaling.scales);
    if (!scaling.scales) return {};
    TF_CHECK(add_table("scales", *scaling.scales));
    text.set("cells_per_scale", scaling.cells_per_scale);
    text.set("tiny_cell_scales", is_one_of(scaling.scales->dtype->name, {"F32", "BF16", "F8_E8M0"}) ? 1 : 0);
    if (scaling.stands_for_f16) {
      text.set("has_divisor", 1);
      add_number("scale_divisor", scaling.scale_divisor, true);
    }
    if (!scaling.nested) return {};
    text.set("scales_per_nested", scaling.nested->block_size);
    add_number("nested_offset", scaling.nested->offset, true);
    TF_CHECK(add_table("table", scaling.nested->table));
    return add_table("nested", scaling.nested->scales);
  }

  Status add_zeros() const {
    add_number("zero", scaling.zero, scaling.stands_for_f16);
    text.set("has_any_zero", scaling.zero_points || scaling.zero != 0 || scaling.stands_for_f16 ? 1 : 0);
    if (!scaling.zero_points) return {};
    const LoweredZeros& lowered = scaling.lowered;
    text.set("packs_zeros", scaling.zero_points->order == PackedMatrix::Order::Flat ? 0 : 1);
    text.set("raises_each_zero", lowered.each_code ? 1 : 0);
    ShaderText table;
    table.set("raises_words", lowered.word_addend | lowered.middle_word);
    table.set("word_addend", lowered.word_addend);
    table.set("middle_word", lowered.middle_word);
    return add_table("zeros", *scaling.zero_points, std::move(table));
  }

  Status add_global_scale() const {
    using enum Scaling::GlobalScale;
    text.set("has_factor", scaling.factor == 1 ? 0 : 1);
    add_number("factor", scaling.factor, false);
    if (!scaling.global_scale) return {};
    text.set(scaling.global_use == MultipliesValues   ? "global_multiplies_values"
             : scaling.global_use == MultipliesScales ? "global_multiplies_scales"
                                                      : "global_divides_scales",
             1);
    text.set("grid_rows_per_global", scaling.grid_rows / scaling.global_scale->elements());
    add_number("global_divisor", scaling.global_divisor, false);
    return add_table("globals", *scaling.global_scale);
  }

  ShaderText& text;
  WeightBinder& binder;
  const Scaling& scaling;
};

}  // namespace

Status add_companions(ShaderText& text, WeightBinder& binder, const Scaling& scaling) {
  const CompanionWriter writer{text, binder, scaling};
  text.set("is_scaled", 1);
  text.set("stands_for_f16", scaling.stands_for_f16 ? 1 : 0);
  writer.add_grid();
  TF_CHECK(writer.add_scales());
  TF_CHECK(writer.add_zeros());
  if (scaling.biases) TF_CHECK(writer.add_table("biases", *scaling.biases));
  if (scaling.group_index) TF_CHECK(writer.add_table("groups", *scaling.group_index, {}, true));
  TF_CHECK(writer.add_global_scale());
  text.include("cells");
  return {};
}

}  // namespace tensorferry
