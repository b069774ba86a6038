// Job::plan: from a request to its outputs, and the answer that describes them.
#include <algorithm>

#include "core/limits.h"
#include "core/text.h"
#include "plan/job.h"
#include "plan/selection.h"

namespace tensorferry {
namespace {

/// The public name of a buffer's content.
std::string stored_name(const Location& location, const Route& route) {
  if (location.transform()) return concat({"litert_", to_lower(location.transform()["sourceDtype"].text())});
  return location.is("Q4_K") && (route.form == Form::Raw || route.also_raw) ? "q4k"
                                                                            : to_lower(location.dtype->name);
}

/// Plans one request. Its members are what the stages share.
struct Planner {
  Status plan() {
    TF_CHECK(read_tensor());
    TF_TRY(parsed, Selection::parse(request, location, job.tensor.codes, column_layout));
    selection = std::move(parsed);
    TF_CHECK(choose_route());
    TF_CHECK(read_scaling());
    TF_TRY(method, choose_method(route.form));

    answer.begin_object().key("forms").begin_array();
    TF_CHECK(add_main_form(method));
    if (route.also_raw) {
      TF_TRY(raw_method, choose_method(Form::Raw));
      begin_form("q4k", false, selection.shape);
      TF_CHECK(add_outputs({.method = raw_method, .source = job.tensor.codes}, selection.rows));
    }
    if (route.form == Form::Raw && job.tensor.scaling) TF_CHECK(add_companion_forms());
    answer.end_array();
    TF_CHECK(check_target());
    if (config.destination == Destination::Gpu) describe_route(method);
    if (request["listSteps"].flag()) job.write_steps(answer.key("steps"));
    answer.end_object();
    return {};
  }

  Status read_tensor() {
    TF_TRY(parsed, parse_sized_location(request, job.tensor.name));
    location = std::move(parsed);
    column_layout = location.is("Q4_K") ? has_column_layout(location, config) : location.stored_transposed();
    TF_TRY(codes, PackedMatrix::of(location, column_layout && !location.json["originalShape"]));
    job.tensor.codes = codes;
    location.size = codes.byte_size();
    if (const auto available = request["inputBufferSize"].size()) {
      job.input_on_gpu = true;
      if (*available < round_up(*location.size, 4)) {
        return fail(ErrorCode::SizeMismatch,
                    {"its GPUBuffer has ", *available, " of its ", *location.size, " bytes."});
      }
    }
    return {};
  }

  Status choose_route() {
    TF_TRY(output, choice(request, "output", {"auto", "raw", "f32", "f16"}));
    asked_for_raw = output == "raw";
    if (config.destination == Destination::Gpu) {
      TF_TRY(chosen, choose_gpu_route(location, config, output, request["route"].text()));
      route = chosen;
    } else {
      const DtypeKind kind = location.dtype->kind;
      const bool keeps_type =
          (kind == DtypeKind::Exact && !location.has_companions) || kind == DtypeKind::RawOnly;
      const bool automatic = output.empty() || output == "auto";
      route.form = asked_for_raw || (automatic && keeps_type) ? Form::Raw
                   : output == "f16"                          ? Form::F16
                                                              : Form::F32;
    }
    const bool needs_values = route.form != Form::Raw || selection.by_elements;
    if (needs_values && location.dtype->kernel == nullptr) {
      return fail(ErrorCode::UnsupportedDtype,
                  {location.dtype->name, " has no decoding to real numbers. Load it with output 'raw'."});
    }
    return {};
  }

  Status read_scaling() {
    TF_TRY(given, parse_companions(request["companions"], location, in_hand));
    companions = std::move(given);
    if (asked_for_raw && companions.empty()) return {};
    TF_TRY(scaling, Scaling::of(location, job.tensor.codes, companions));
    job.tensor.scaling = std::move(scaling);
    if (route.form != Form::Raw && job.tensor.has_rows() && job.tensor.codes.columns > limits::kRowValues) {
      return fail(ErrorCode::LimitExceeded,
                  {"its rows are over the limit of ", limits::kRowValues, " values."});
    }
    return {};
  }

  [[nodiscard]] Result<Method> choose_method(Form form) const {
    const PackedMatrix& codes = job.tensor.codes;
    const bool to_gpu = config.destination == Destination::Gpu;
    const bool little_endian = !codes.big_endian || (asked_for_raw && !to_gpu);
    if (!little_endian && (!codes.dtype->big_endian || job.input_on_gpu)) {
      return fail(ErrorCode::UnsupportedDtype, {"no big-endian layout of ", codes.dtype->name,
                                                " is defined for this input. Use a little-endian file."});
    }
    const bool already_so = !job.tensor.scaling && location.is(form == Form::F16 ? "F16" : "F32");
    if (config.destination != Destination::Sink && (form == Form::Raw || already_so)) {
      return job.input_on_gpu ? Method::Adopt : little_endian ? Method::Copy : Method::Swap;
    }
    if (job.input_on_gpu) return Method::DecodeOnGpu;
    if (!to_gpu || !little_endian || (request["target"] && !request["target"]["storage"].flag())) {
      return Method::DecodeOnCpu;
    }
    TF_TRY(on_cpu, decodes_on_cpu(location, config, form));
    return on_cpu ? Method::DecodeOnCpu : Method::DecodeOnGpu;
  }

  void begin_form(std::string_view dtype, bool by_columns, const Shape& shape) {
    answer.begin_object();
    if (config.destination != Destination::Gpu) return;
    answer.key("dtype")
        .text(dtype)
        .key("layout")
        .text(by_columns ? "column" : "row")
        .key("shape")
        .sizes(shape);
  }

  Status add_main_form(Method method) {
    const Form form = route.form;
    const bool by_columns = route.fused ? location.stored_transposed() : column_layout;
    begin_form(form == Form::Raw   ? stored_name(location, route)
               : form == Form::F32 ? "f32"
                                   : "f16",
               by_columns, selection.shape);
    if (config.destination == Destination::Array) {
      const char* own_array = asked_for_raw ? nullptr : location.dtype->js_array;
      answer.key("array").text(form == Form::F32   ? "Float32Array"
                               : form == Form::F16 ? "Uint16Array"
                               : own_array         ? own_array
                                                   : "Uint8Array");
      if (method == Method::Copy && selection.whole) answer.key("asStored").flag(true);
    } else if (form == Form::Raw && (location.transform() || !companions.empty())) {
      describe_scheme();
    }
    return add_outputs({.method = method, .form = form, .source = job.tensor.codes}, selection.rows);
  }

  void describe_scheme() {
    answer.key("metadata").begin_object();
    answer.optional_text("storageEncoding", to_lower(location.transform()["storageEncoding"].text()));
    if (const Scaling* scaling = job.tensor.scaling.get(); scaling != nullptr && scaling->scales) {
      answer.key("scaleDtype").text(to_lower(scaling->scales->dtype->name));
      answer.key("groupsPerRow").size(scaling->grid_columns);
    }
    answer.end_object();
  }

  Status add_companion_forms() {
    for (const GivenCompanion& companion : companions) {
      if (companion.role == "shape" && (config.destination == Destination::Gpu || !selection.whole)) continue;
      TF_TRY(rows, selection.companion_rows(job.tensor, companion));
      const PackedMatrix& stored = companion.stored;
      const Shape shape =
          rows.count == stored.rows ? companion.location.shape : Shape{rows.count, stored.columns};
      begin_form(to_lower(stored.dtype->name), false, shape);
      if (config.destination != Destination::Gpu)
        answer.key("array").text("Uint8Array").key("shape").sizes(shape);
      answer.key("companion").text(companion.role);
      const bool swap = stored.big_endian && config.destination == Destination::Gpu;
      TF_CHECK(add_outputs({.method = swap ? Method::Swap : Method::Copy, .source = stored}, rows));
    }
    return {};
  }

  /// Adds one output for the rows, or with `split` as many as the limits call for, and ends the form.
  Status add_outputs(const Output& output, Range rows) {
    if (selection.by_elements) return add_element_output(output);
    const uint64_t unit = output.decodes() ? 1 : output.source.row_unit();
    if (rows.first % unit != 0 || (rows.end() % unit != 0 && rows.end() != output.source.rows)) {
      return cannot_cut_stored();
    }
    const uint64_t bytes = output.bytes_for(rows);
    const bool own_buffer = output.method != Method::Adopt && !(request["target"] && job.outputs.empty());
    // Some adapters cannot allocate all of their maxBufferSize, so parts stay just below it.
    const uint64_t part_limit =
        std::min(config.max_buffer_bytes - config.max_buffer_bytes / 65536, config.max_binding_bytes);
    const uint64_t limit = round_down(config.split ? part_limit : config.max_buffer_bytes, 4);
    uint64_t part_rows = rows.count;
    if (own_buffer && bytes > limit) {
      const uint64_t rows_that_fit = limit / output.bytes_for({0, unit}) * unit;
      if (config.split && rows_that_fit > 0) {
        part_rows = rows_that_fit;
      } else {
        auto error = fail(ErrorCode::TooLarge, {"it needs a buffer of ", bytes, " bytes, over the device's ",
                                                limit, ". Request the limits that plan() gives",
                                                config.split ? "." : ", or pass `split: true`."});
        answer.key("tooLarge").error(in_tensor(job.tensor.name, error.error()).error());
      }
    }
    answer.key("byteLength").size(bytes);
    const bool has_parts = config.destination == Destination::Gpu;
    if (has_parts) answer.key("parts").begin_array();
    uint64_t done = 0;
    do {
      const Range part{rows.first + done, std::min(part_rows, rows.count - done)};
      if (has_parts) answer.sizes(std::array{done, part.count, output.bytes_for(part)});
      job.outputs.push_back(output);
      job.outputs.back().byte_length = output.bytes_for(part);
      job.add_steps(output.extent(part), 0);
      done += part.count;
    } while (done < rows.count);
    if (has_parts) answer.end_array();
    answer.end_object();
    return {};
  }

  Status add_element_output(const Output& output) {
    job.outputs.push_back(output);
    uint64_t position = 0;
    for (const Range range : selection.ranges) {
      const Range source = output.decodes() || range.count == 0 ? range : output.source.bytes_of(range);
      job.add_steps(source, position);
      position += source.count;
    }
    job.outputs.back().byte_length = position * (output.decodes() ? output.value_bytes() : 1);
    answer.key("byteLength").size(job.outputs.back().byte_length).end_object();
    return {};
  }

  Status check_target() {
    const Json target = request["target"];
    if (!target) return {};
    const Output& output = job.outputs[0];
    const uint64_t offset = target["offset"].size().value_or(1);
    const char* problem = nullptr;
    if (config.split || output.method == Method::Adopt) {
      problem = "cannot be combined with `split`, or with a GPUBuffer that needs no decoding";
    } else if (offset % 4 != 0 || !target["copyDst"].flag()) {
      problem = "needs a buffer with COPY_DST usage, and an offset that is a multiple of 4";
    } else if (offset + round_up(output.byte_length, 4) > target["size"].size()) {
      problem = "ends before the tensor does";
    } else if (target["isInput"].flag() && offset < *location.size) {
      problem = "overlaps the stored bytes, which it would overwrite before they are read";
    } else if (!target["storage"].flag() &&
               (output.byte_length % 4 != 0 || output.method == Method::DecodeOnGpu)) {
      problem = "needs STORAGE usage, since a shader must write this tensor or its last bytes";
    }
    job.target_offset = offset;
    if (problem == nullptr) return {};
    return fail(ErrorCode::InvalidArgument, {"`target` ", problem, " (", output.byte_length, " bytes)."});
  }

  void describe_route(Method method) {
    answer.key("route").text(method == Method::DecodeOnGpu   ? "decode-on-gpu"
                             : method == Method::DecodeOnCpu ? "decode-on-cpu"
                                                             : "upload");
    answer.key("reason").text(route.reason);
    if (route.warn)
      answer.key("warning").text(concat({"Tensor ", Quoted{job.tensor.name}, ": ", route.reason, "."}));
    const bool attention = contains_any(
        job.tensor.name, {"q_proj", "k_proj", "v_proj", "qkv_proj", "attn_q", "attn_k", "attn_v"});
    if (config.parity_samples > 0 && attention && location.is("Q4_K") && route.form != Form::Raw) {
      answer.key("paritySamples")
          .size(std::min(config.parity_samples, job.outputs[0].byte_length / job.outputs[0].value_bytes()));
      answer.key("firstElement").size(selection.rows.first * job.tensor.codes.columns);
    }
  }

  Json request;
  const Config& config;
  const Inputs* in_hand;
  JsonWriter& answer;
  Job job;
  Location location;
  std::vector<GivenCompanion> companions;
  Selection selection;
  Route route;
  bool column_layout = false;
  bool asked_for_raw = false;
};

}  // namespace

Result<Job> Job::plan(Json request, const Config& config, const Inputs* in_hand, JsonWriter& answer) {
  Planner planner{.request = request, .config = config, .in_hand = in_hand, .answer = answer};
  planner.job.tensor.name = request["name"].text();
  if (auto planned = planner.plan(); !planned) return in_tensor(planner.job.tensor.name, planned.error());
  return std::move(planner.job);
}

}  // namespace tensorferry
