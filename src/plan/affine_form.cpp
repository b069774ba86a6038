// The forms and the feed of `output: 'affine'`.
#include "plan/stages.h"

namespace tensorferry {

Status add_affine_forms(Plan& plan, const AffineLayout& layout, const SelectedRows& selected) {
  const PackedMatrix& codes = plan.members[0].codes;
  if (layout.transposes && !plan.is_whole) {
    return fail(
        ErrorCode::InvalidArgument,
        {"its stored rows are the columns of its affine form, so it can be had in that form only whole."});
  }
  const uint64_t rows = layout.transposes ? layout.rows : total_count(selected.runs);
  Shape shape = layout.transposes ? Shape{layout.rows, layout.columns} : selected.shape;
  plan.forms.push_back({.matrix = {.dtype = &layout.dtype(),
                                   .rows = rows,
                                   .columns = layout.columns,
                                   .order = PackedMatrix::Order::PaddedRows,
                                   .row_bytes = layout.row_bytes(AffinePart::Codes)},
                        .shape = shape,
                        .as_stored = false,
                        .group_size = layout.group_size});
  plan.feeds.push_back(
      {.method = Method::Transcode, .source = codes, .runs = selected.values(codes.columns)});

  shape.back() = layout.groups_per_row();
  for (const CompanionRole role : {CompanionRole::Scales, CompanionRole::Biases}) {
    plan.feeds.push_back({.form = static_cast<uint32_t>(plan.forms.size()), .method = Method::Byproduct});
    plan.forms.push_back({.matrix = {.dtype = find_dtype("F32"), .rows = rows, .columns = shape.back()},
                          .shape = shape,
                          .as_stored = false,
                          .companion = role});
  }
  return {};
}

}  // namespace tensorferry
