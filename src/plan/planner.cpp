// plan(): gives each tensor its forms and feeds, then fuses and cuts them.
#include <algorithm>

#include "core/limits.h"
#include "plan/selection.h"
#include "plan/stages.h"
#include "scheme/storage_of.h"

namespace tensorferry {
namespace {

/// Plans one tensor, as far as its feeds.
struct TensorPlanner {
  Status run() {
    TF_CHECK(read_storage());
    if (selection.elements) return add_elements();
    TF_TRY(selected, SelectedRows::of(selection, tensor, codes(), transposed));
    plan.is_whole = selected.runs.size() == 1 && selected.runs[0] == Range{0, codes().rows};
    if (request.affine) {
      const auto layout = affine_layout();
      if (layout) return add_affine_forms(plan, *layout, selected);
      plan.kept_because = layout.error();
    }
    TF_CHECK(add_weight(request.form, selected));
    if (request.also_stored) TF_CHECK(add_weight(nullptr, selected));
    if (request.form != nullptr) return {};
    for (const StoredCompanion& companion : storage().companions())
      TF_CHECK(add_companion(companion, selected));
    return {};
  }

  [[nodiscard]] const Storage& storage() const { return plan.members[0]; }
  [[nodiscard]] const PackedMatrix& codes() const { return storage().codes; }

  Status read_storage() {
    TF_TRY(own, codes_of(tensor, transposed));
    if ((request.form != nullptr || selection.elements) && tensor.dtype->kernel == nullptr) {
      return fail(ErrorCode::UnsupportedDtype,
                  {tensor.dtype->name, " has no decoding to real numbers. Load it with output 'raw'."});
    }
    if (request.verbatim && tensor.extra().companions.empty()) {
      plan.members.push_back({.codes = own});
      return {};
    }
    TF_TRY(whole, storage_of(tensors, request.tensor, transposed));
    plan.members.push_back(std::move(whole));
    if (request.form != nullptr && storage().has_rows() && codes().columns > limits::kRowValues) {
      return fail(ErrorCode::LimitExceeded,
                  {"its rows are over the limit of ", limits::kRowValues, " values."});
    }
    return {};
  }

  [[nodiscard]] Result<Method> choose_method(const Dtype* form) const {
    const Dtype& stored = *codes().dtype;
    const bool swaps = codes().big_endian && (!request.verbatim || to_gpu);
    if (swaps && (!stored.big_endian || config.input_on_gpu)) {
      return fail(ErrorCode::UnsupportedDtype, {"no big-endian layout of ", stored.name,
                                                " is defined for this input. Use a little-endian file."});
    }
    const bool already_so = form == &stored && !storage().scaling;
    if (form == nullptr || (already_so && config.destination != Destination::Sink)) {
      if (config.input_on_gpu && plan.is_whole) return Method::Adopt;
      return swaps ? Method::Swap : Method::Copy;
    }
    const bool shader_can = to_gpu && !swaps && stored.wgsl != nullptr && form->kind == DtypeKind::Float;
    const bool shader_should = config.input_on_gpu || request.decode_on != Processor::Cpu;
    return shader_can && shader_should ? Method::DecodeOnGpu : Method::DecodeOnCpu;
  }

  [[nodiscard]] std::expected<AffineLayout, const char*> affine_layout() const {
    const auto layout = AffineLayout::of(storage());
    if (layout && request.by_columns && !layout->transposes)
      return std::unexpected("kept as stored, because its blocks run along its output features");
    if (layout && codes().big_endian && !codes().dtype->big_endian)
      return std::unexpected("kept as stored, because its byte order is not known");
    return layout;
  }

  void add_form(Form form, Feed feed) {
    feed.form = static_cast<uint32_t>(plan.forms.size());
    plan.forms.push_back(std::move(form));
    plan.feeds.push_back(std::move(feed));
  }

  Status add_weight(const Dtype* type, const SelectedRows& selected) {
    TF_TRY(method, choose_method(type));
    Form form{.matrix = type != nullptr ? PackedMatrix{.dtype = type, .columns = codes().columns} : codes(),
              .shape = selected.shape,
              .as_stored = type == nullptr,
              .by_columns = request.by_columns};
    form.matrix.rows = total_count(selected.runs);
    Feed feed{.method = method, .source = codes()};
    if (feed.decodes()) {
      feed.runs = selected.values(codes().columns);
      // A dispatch costs as much as decoding this many values on the CPU.
      constexpr uint64_t kValuesWorthADispatch = 65536;
      const bool scattered =
          feed.runs.size() > 1 && total_count(feed.runs) / feed.runs.size() < kValuesWorthADispatch;
      if (scattered && request.decode_on == Processor::Auto && !config.input_on_gpu)
        feed.method = Method::DecodeOnCpu;
    } else {
      TF_TRY(bytes, stored_bytes_of(codes(), selected.runs));
      feed.runs = std::move(bytes);
    }
    add_form(std::move(form), std::move(feed));
    return {};
  }

  Status add_companion(const StoredCompanion& companion, const SelectedRows& selected) {
    const Tensor& stored = tensors[companion.tensor];
    if (companion.role == CompanionRole::Shape && (to_gpu || selected.shape != tensor.shape)) return {};
    TF_TRY(rows, selected.of_companion(tensor, storage(), companion));
    TF_TRY(bytes, stored_bytes_of(companion.stored, rows));
    Form form{.matrix = companion.stored, .shape = stored.shape, .companion = companion.role};
    form.matrix.rows = total_count(rows);
    if (form.matrix.rows != companion.stored.rows) form.shape = {form.matrix.rows, form.matrix.columns};
    add_form(std::move(form), {.method = stored.big_endian && to_gpu ? Method::Swap : Method::Copy,
                               .source = companion.stored,
                               .runs = std::move(bytes)});
    return {};
  }

  Status add_elements() {
    plan.is_whole = false;
    TF_TRY(method, choose_method(request.form));
    Feed feed{.method = method, .source = codes()};
    for (const Range range : *selection.elements) {
      if (range.end() > codes().elements())
        return fail(ErrorCode::InvalidArgument, {"an element is out of range."});
      if (range.count > 0) feed.runs.push_back(feed.decodes() ? range : codes().bytes_of(range));
    }
    const uint64_t count = total_count(*selection.elements);
    const Dtype* type = request.form != nullptr ? request.form : codes().dtype;
    add_form({.matrix = {.dtype = type, .rows = 1, .columns = count},
              .shape = {count},
              .as_stored = request.form == nullptr},
             std::move(feed));
    return {};
  }

  const Tensors& tensors;
  const Request& request;
  const Selection& selection;
  const Config& config;
  Plan& plan;
  const Tensor& tensor = tensors[request.tensor];
  /// Without an `originalShape`, a tensor stored by columns still states the shape that it had before.
  bool transposed = request.by_columns && tensor.extra().original_shape.empty();
  bool to_gpu = config.destination == Destination::Gpu;
};

}  // namespace

uint64_t Config::chosen_buffer_limit() const {
  // Some adapters cannot allocate all of their maxBufferSize.
  return round_down(max_buffer_bytes - max_buffer_bytes / 65536, kBufferPadding);
}

uint64_t Config::output_limit() const {
  return round_down(split ? std::min(chosen_buffer_limit(), max_binding_bytes) : max_buffer_bytes,
                    kBufferPadding);
}

Result<Plan> plan(const Tensors& tensors, std::span<const Request> requests, const Selection& selection,
                  const Config& config) {
  std::vector<Plan> plans(requests.size());
  for (size_t i = 0; i < plans.size(); ++i) {
    TensorPlanner planner{tensors, requests[i], selection, config, plans[i]};
    if (auto planned = planner.run(); !planned) return in_tensor(planner.tensor.name, planned.error());
  }
  TF_TRY(weight, plans.size() == 1 ? std::move(plans[0]) : fuse(tensors, requests, std::move(plans)));
  TF_CHECK(cut(weight, config));
  return std::move(weight);
}

}  // namespace tensorferry
