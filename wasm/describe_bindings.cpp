// What JavaScript is told of a plan, from which it builds the results of all the weights that share it.
#include <emscripten/bind.h>

#include "core/text.h"
#include "js_text.h"
#include "load/load.h"
#include "marshal.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

struct PlanInfo {
  bool decodes_on_gpu = false;
  bool decodes_on_cpu = false;
  bool adopts_input = false;  ///< A GPUBuffer of stored bytes is itself a part of the result.
  bool is_unchanged = false;  ///< The weight is all of its tensor's stored bytes, as they are.
  JsText reason;
  bool warn = false;
  double fetch_bytes = 0;
  uint32_t form_count = 0;
  Doubles first_run;  ///< The first and the count of the leading values that are decoded; else empty.
};

struct FormInfo {
  JsText name;   ///< The public `dtype`.
  JsText dtype;  ///< The type of its bytes, as dtypes() has it.
  bool as_stored = false;
  bool by_columns = false;
  bool big_endian = false;
  Doubles shape;
  double byte_length = 0;
  JsText companion;    ///< Its role; empty for the weight itself.
  JsText array;        ///< The typed array that holds it on the CPU.
  Doubles outputs;     ///< The first row, the row count and the byte length of each.
  JsText scale_dtype;  ///< For codes with a tensor of scales.
  double groups_per_row = 0;
  double group_size = 0;  ///< For the codes of the affine form.
};

PlanInfo describe_plan(const Load& load, uint32_t index) {
  const auto& [plan, route, fused_name] = load.routed(index);
  const auto uses = [&plan](Method method) {
    return std::ranges::contains(plan.feeds, method, &Feed::method);
  };
  const Feed& feed = plan.feeds[0];
  std::vector<double> first_run;
  if (feed.decodes() && !feed.runs.empty())
    first_run = {static_cast<double>(feed.runs[0].first), static_cast<double>(feed.runs[0].count)};
  return {.decodes_on_gpu = uses(Method::DecodeOnGpu),
          .decodes_on_cpu = uses(Method::DecodeOnCpu) || uses(Method::Transcode),
          .adopts_input = uses(Method::Adopt),
          .is_unchanged = plan.is_whole && feed.method == Method::Copy,
          .reason = std::string(plan.kept_because != nullptr ? plan.kept_because : route.reason),
          .warn = route.warn,
          .fetch_bytes = static_cast<double>(plan.fetch_bytes),
          .form_count = static_cast<uint32_t>(plan.forms.size()),
          .first_run = Doubles(first_run)};
}

const char* array_of(const Form& form, const Route& route) {
  const Dtype& type = *form.matrix.dtype;
  if (form.companion || route.request.verbatim) return "Uint8Array";
  if (form.as_stored) return type.js_array != nullptr ? type.js_array : "Uint8Array";
  return type.name == "F32" ? "Float32Array" : type.name == "F16" ? "Uint16Array" : "Uint8Array";
}

FormInfo describe_form(const Load& load, uint32_t plan_index, uint32_t index) {
  const auto& [plan, route, fused_name] = load.routed(plan_index);
  const Form& form = plan.forms[index];
  const Tensor& tensor = load.tensors()[route.request.tensor];
  const bool is_codes = form.as_stored && !form.companion;
  std::vector<double> outputs;
  for (const Output& output : std::span(plan.outputs).subspan(form.first_output, form.output_count)) {
    for (const uint64_t number : {output.rows.first, output.rows.count, output.bytes.count})
      outputs.push_back(static_cast<double>(number));
  }
  const Dtype& type = is_codes ? *tensor.dtype : *form.matrix.dtype;
  FormInfo info{.name = is_codes ? stored_name(tensor) : to_lower(type.name),
                .dtype = std::string(type.name),
                .as_stored = form.as_stored,
                .by_columns = index == 0 &&
                              (route.for_fused_kernel ? tensor.layout == Layout::Column : form.by_columns),
                .big_endian = form.matrix.big_endian &&
                              std::ranges::find(plan.feeds, index, &Feed::form)->method == Method::Copy,
                .shape = Doubles(std::vector<double>(form.shape.begin(), form.shape.end())),
                .byte_length = static_cast<double>(form.bytes()),
                .companion = std::string(form.companion ? name_of(*form.companion) : ""),
                .array = std::string(array_of(form, route)),
                .outputs = Doubles(outputs),
                .scale_dtype = std::string(),
                .group_size = static_cast<double>(form.group_size)};
  if (const auto& scaling = plan.members[0].scaling; is_codes && scaling && scaling->scales) {
    info.scale_dtype = to_lower(scaling->scales->dtype->name);
    const uint64_t columns = std::max<uint64_t>(plan.members[0].codes.columns, 1);
    const bool widened = form.matrix.columns != columns && !scaling->uniform();
    info.groups_per_row = static_cast<double>(widened ? divide_up(form.matrix.columns, scaling->block_columns)
                                                      : scaling->grid_columns);
  }
  if (form.group_size != 0) {
    info.scale_dtype = std::string("f32");
    info.groups_per_row = static_cast<double>(divide_up(form.matrix.columns, form.group_size));
  }
  return info;
}

/// The block, the index in it, the offset in the tensor, the file and the offset in that, of the first
/// element of a load.
Doubles locate(const Load& load) {
  const Job job = load.job(0);
  const ElementPlace place = job.storage().locate(job.step.source.first);
  std::vector<uint64_t> numbers{place.block, place.index_in_block, place.byte_offset};
  load.for_each_span(job, {0, {place.byte_offset, 1}},
                     [&numbers](Span span) { numbers.insert(numbers.end(), {span.file, span.bytes.first}); });
  return Doubles(std::vector<double>(numbers.begin(), numbers.end()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(describe) {
  emscripten::value_object<PlanInfo>("PlanInfo")
      .field("decodesOnGpu", &PlanInfo::decodes_on_gpu)
      .field("decodesOnCpu", &PlanInfo::decodes_on_cpu)
      .field("adoptsInput", &PlanInfo::adopts_input)
      .field("isUnchanged", &PlanInfo::is_unchanged)
      .field("reason", &PlanInfo::reason)
      .field("warn", &PlanInfo::warn)
      .field("fetchBytes", &PlanInfo::fetch_bytes)
      .field("formCount", &PlanInfo::form_count)
      .field("firstRun", &PlanInfo::first_run);
  emscripten::value_object<FormInfo>("FormInfo")
      .field("name", &FormInfo::name)
      .field("dtype", &FormInfo::dtype)
      .field("asStored", &FormInfo::as_stored)
      .field("byColumns", &FormInfo::by_columns)
      .field("bigEndian", &FormInfo::big_endian)
      .field("shape", &FormInfo::shape)
      .field("byteLength", &FormInfo::byte_length)
      .field("companion", &FormInfo::companion)
      .field("array", &FormInfo::array)
      .field("outputs", &FormInfo::outputs)
      .field("scaleDtype", &FormInfo::scale_dtype)
      .field("groupsPerRow", &FormInfo::groups_per_row)
      .field("groupSize", &FormInfo::group_size);
  emscripten::function("describePlan(load, plan)", describe_plan);
  emscripten::function("describeForm(load, plan, form)", describe_form);
  emscripten::function("locate(load)", locate);
}

}  // namespace tensorferry
