// Makes one weight of several, with the output features of each in turn. Matrices stored by rows are stacked.
// Those stored by columns, and vectors, are set side by side.
#include <algorithm>

#include "plan/selection.h"
#include "plan/stages.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

/// The bytes of one line of a matrix: a row, or a row of the words that hold several rows. Absent if a line
/// does not end with a whole block.
std::optional<uint64_t> line_bytes(const PackedMatrix& matrix) {
  if (matrix.order == PackedMatrix::Order::DownRows) return matrix.columns * 4;
  if (matrix.order == PackedMatrix::Order::PaddedRows) return std::nullopt;
  return matrix.dtype->byte_size(matrix.columns);
}

/// The type and the scheme must be the same, since one location will describe all the codes.
bool mean_the_same(const Tensor& a, const Tensor& b) {
  const Details& x = a.extra();
  const Details& y = b.extra();
  return a.dtype == b.dtype && x.packing == y.packing && x.scale_dtype == y.scale_dtype &&
         x.block_shape == y.block_shape && x.symmetric == y.symmetric &&
         x.groups_in_order == y.groups_in_order && x.transform == y.transform;
}

struct Fusion {
  /// Adds a tensor's forms to those of the tensors before it.
  Status add(size_t member, Plan& part) {
    const Tensor& tensor = tensors[requests[member].tensor];
    const Storage& storage = part.members[0];
    TF_CHECK(check_kind(member, part));
    const bool keeps_codes = part.forms[0].as_stored && (storage.scaling || tensor.extra().transform);
    if (keeps_codes && !mean_the_same(tensor, first)) return differs("its scheme or block shape");
    if (keeps_codes && storage.scaling && !ends_with_a_block(tensor, storage, member + 1 == requests.size()))
      return cannot_join("its last scales would also cover the next tensor");

    for (Feed& feed : part.feeds) {
      const Form& form = part.forms[feed.form];
      if (form.companion == CompanionRole::Shape) continue;
      const auto joined = std::ranges::find_if(weight.forms, [&form](const Form& other) {
        return other.companion == form.companion &&
               (form.companion || other.matrix.dtype == form.matrix.dtype);
      });
      if (joined == weight.forms.end() && member > 0)
        return differs(form.companion ? "its companions" : "its type");
      feed.member = static_cast<uint32_t>(member);
      feed.form = static_cast<uint32_t>(joined - weight.forms.begin());
      const bool shared = keeps_codes && form.companion && is_shared(storage, *form.companion);
      if (member == 0) {
        weight.forms.push_back(form);
        shared_forms.push_back(shared);
        if (shared) weight.feeds.push_back(feed);
      } else if (shared != shared_forms[feed.form] || form.matrix.dtype != joined->matrix.dtype ||
                 (shared && form.bytes() != joined->bytes())) {
        return differs("its companions");
      }
      if (shared) {
        feed.method = Method::Compare;
      } else {
        TF_CHECK(side_by_side ? set_beside(weight.forms[feed.form], form, feed)
                              : stack(weight.forms[feed.form], form, feed));
      }
      weight.feeds.push_back(std::move(feed));
    }
    weight.members.push_back(storage);
    return {};
  }

  [[nodiscard]] Failure differs(const char* what) const {
    return fail(ErrorCode::InvalidArgument, {"it cannot be fused with ", Quoted{first.name},
                                             ": after `output`, ", what, " must be the same."});
  }

  static Failure cannot_join(const char* reason) {
    return fail(ErrorCode::InvalidArgument, {"it cannot be fused in this form, because ", reason,
                                             ". Choose an `output` that decodes it."});
  }

  [[nodiscard]] Status check_kind(size_t member, const Plan& part) const {
    const Tensor& tensor = tensors[requests[member].tensor];
    const bool by_columns = part.forms[0].by_columns;
    if (by_columns && (tensor.shape.size() != 2 || tensor.extra().original_shape.empty())) {
      return fail(ErrorCode::InvalidArgument,
                  {"it is stored by columns, and its rows cannot be told apart, so it cannot be fused."});
    }
    if (by_columns != first_by_columns || (tensor.shape.size() < 2) != (first.shape.size() < 2))
      return differs("its layout and row length");
    const auto delivered = std::ranges::count_if(
        part.forms, [](const Form& form) { return form.companion != CompanionRole::Shape; });
    if (member == 0) return {};
    if (part.forms[0].matrix.dtype != weight.forms[0].matrix.dtype) return differs("its type");
    if (part.forms[0].group_size != weight.forms[0].group_size) return differs("its group size");
    if (std::cmp_not_equal(delivered, weight.forms.size()) ||
        (part.forms[0].as_stored && tensor.extra().transform) !=
            (weight.forms[0].as_stored && first.extra().transform))
      return differs("its companions and materializations");
    return {};
  }

  [[nodiscard]] bool ends_with_a_block(const Tensor& tensor, const Storage& storage, bool is_last) const {
    const Scaling& scaling = *storage.scaling;
    const PackedMatrix& codes = storage.codes;
    if (scaling.nested || scaling.cells_per_scale > 1 || tensor.shape.size() < 2) return false;
    const bool per_expert =
        scaling.global_scale && scaling.global_scale->elements() > 1 && tensor.shape.size() > 2;
    const bool same_experts =
        std::ranges::equal(std::span(tensor.shape).subspan(1), std::span(first.shape).subspan(1));
    if (tensor.shape.size() > 2 || first.shape.size() > 2)
      return !side_by_side && (same_experts || (!per_expert && stated_block_rows(tensor) == 1));
    if (is_last) return true;
    if (side_by_side) {
      const Shape& block = tensor.extra().block_shape;
      const bool whole_words = codes.columns * codes.code_bits() % 32 == 0;
      return scaling.groups_are_rows && whole_words && !block.empty() && codes.columns % block.back() == 0;
    }
    const uint64_t zeros_a_word = scaling.zero_points ? scaling.zero_points->row_unit() : 1;
    return codes.rows % stated_block_rows(tensor) == 0 && scaling.grid_rows % zeros_a_word == 0;
  }

  /// Whether the weight has one copy of a companion, such as a scale for the whole tensor.
  [[nodiscard]] bool is_shared(const Storage& storage, CompanionRole role) const {
    if (role == CompanionRole::GroupIndex) return storage.scaling->groups_are_rows == side_by_side;
    return !follows_rows(storage, *std::ranges::find(storage.companions(), role, &StoredCompanion::role));
  }

  Status stack(Form& joined, const Form& form, Feed& feed) const {
    if (feed.member == 0) return {};
    PackedMatrix& matrix = joined.matrix;
    if (matrix.columns != form.matrix.columns)
      return differs(form.companion ? "its companions" : "its row length");
    if (matrix.order != form.matrix.order || matrix.row_bytes != form.matrix.row_bytes)
      return differs("the padding of its rows");
    if (matrix.rows % matrix.row_unit() != 0) return cannot_join("a block would span two tensors");
    feed.position = joined.bytes();
    matrix.rows += form.matrix.rows;
    const auto inner = [](const Shape& shape) { return std::span(shape).subspan(shape.empty() ? 0 : 1); };
    if (!joined.shape.empty() && !form.shape.empty() &&
        std::ranges::equal(inner(joined.shape), inner(form.shape))) {
      joined.shape[0] += form.shape[0];
    } else {
      joined.shape = {matrix.rows, matrix.columns};
    }
    return {};
  }

  Status set_beside(Form& joined, const Form& form, Feed& feed) const {
    const auto bytes = line_bytes(form.matrix);
    if (!bytes) return cannot_join("a block would span two tensors");
    feed.interleaving.bytes = *bytes;
    if (feed.member == 0) return {};
    PackedMatrix& matrix = joined.matrix;
    if (matrix.rows != form.matrix.rows) return differs(form.companion ? "its companions" : "its row length");
    feed.interleaving.offset = *line_bytes(matrix);
    matrix.columns += form.matrix.columns;
    joined.shape = form.shape.size() < 2 && matrix.rows == 1 ? Shape{matrix.columns}
                                                             : Shape{matrix.rows, matrix.columns};
    return {};
  }

  /// With only one line, side by side is end to end.
  void finish_interleaving() {
    for (Feed& feed : weight.feeds) {
      if (feed.interleaving.bytes == 0) continue;
      const PackedMatrix& matrix = weight.forms[feed.form].matrix;
      feed.interleaving.line_bytes = *line_bytes(matrix);
      if (matrix.rows == 1) feed.position = std::exchange(feed.interleaving, {}).offset;
    }
  }

  const Tensors& tensors;
  std::span<const Request> requests;
  bool first_by_columns;
  const Tensor& first = tensors[requests[0].tensor];
  bool side_by_side = first_by_columns || first.shape.size() < 2;
  Plan weight{.is_whole = false};
  std::vector<uint8_t> shared_forms;
};

}  // namespace

Result<Plan> fuse(const Tensors& tensors, std::span<const Request> requests, std::vector<Plan> plans) {
  Fusion fusion{tensors, requests, plans[0].forms[0].by_columns};
  for (size_t i = 0; i < plans.size(); ++i) {
    if (auto added = fusion.add(i, plans[i]); !added)
      return in_tensor(tensors[requests[i].tensor].name, added.error());
  }
  fusion.finish_interleaving();
  fusion.weight.kept_because = plans[0].kept_because;
  return std::move(fusion.weight);
}

}  // namespace tensorferry
