// Builds a Load: JavaScript adds weights and names the caller's places, and is told where all is to go.
#include <emscripten/bind.h>

#include "load/load.h"
#include "marshal.h"
#include "model_handle.h"

namespace tensorferry {
namespace {

/// A Config, with sizes as JavaScript has them.
struct Settings {
  Destination destination = Destination::Gpu;
  double max_buffer_bytes = 0;
  double max_binding_bytes = 0;
  uint32_t binding_alignment = 0;
  bool split = false;
  bool pack = false;
  bool input_on_gpu = false;
};

/// `first, count, first, count...`, or undefined.
struct Runs : Doubles {
  using Doubles::Doubles;
};

struct SelectedRuns {
  Runs experts;
  bool drops_expert_dimension = false;
  Runs rows;
  Runs elements;
};

/// Entry `i` of each column is about weight `i`.
struct WeightColumns {
  Doubles plan;
  Doubles first_output;
};

/// By output, but for the sizes, which are by buffer. An output that was refused has the buffer -1.
struct PlaceColumns {
  Doubles buffer;
  Doubles offset;
  Doubles buffer_sizes;
};

std::optional<std::vector<Range>> to_runs(const Runs& list) {
  if (list.isUndefined()) return std::nullopt;
  const std::vector<double> numbers = list.values();
  std::vector<Range> runs(numbers.size() / 2);
  for (size_t i = 0; i < runs.size(); ++i) runs[i] = {to_size(numbers[2 * i]), to_size(numbers[2 * i + 1])};
  return runs;
}

Doubles column(const auto& items, auto number_of) {
  std::vector<double> numbers(items.size());
  for (size_t i = 0; i < items.size(); ++i)
    numbers[i] = static_cast<double>(std::invoke(number_of, items[i]));
  return Doubles(numbers);
}

class Planner : public Load {
 public:
  Planner(const ModelHandle& handle, const Settings& settings, const Switches& switches)
      : Load(handle.tensors,
             {.destination = settings.destination,
              .max_buffer_bytes = to_size(settings.max_buffer_bytes),
              .max_binding_bytes = to_size(settings.max_binding_bytes),
              .binding_alignment = std::max<uint64_t>(settings.binding_alignment, kBufferPadding),
              .split = settings.split,
              .pack = settings.pack,
              .input_on_gpu = settings.input_on_gpu},
             switches) {}

  bool add_whole(TensorIndex tensor, OutputChoice output) { return succeeded(add({{{tensor, output}}})); }

  bool add_part(TensorIndex tensor, OutputChoice output, const SelectedRuns& runs) {
    return succeeded(add({{{tensor, output}}}, {.experts = to_runs(runs.experts),
                                                .drops_expert_dimension = runs.drops_expert_dimension,
                                                .rows = to_runs(runs.rows),
                                                .elements = to_runs(runs.elements)}));
  }

  void add_member(TensorIndex tensor, OutputChoice output) { members_.push_back({tensor, output}); }
  /// Adds the weight that the members since the last call make.
  bool fuse(const std::string& name) { return succeeded(add(std::exchange(members_, {}), {}, name)); }

  uint32_t add_callers_buffer(double size, bool writable, bool bindable) {
    return add_buffer(
        {.size = to_size(size), .is_callers = true, .writable = writable, .bindable = bindable});
  }

  bool aim_output(uint32_t output, uint32_t buffer, double offset) {
    return succeeded(aim(output, buffer, to_size(offset)));
  }

  /// Returns how many outputs were refused.
  uint32_t place_outputs() {
    refusals_ = place();
    return refusals_.size();
  }

  /// Makes that refusal the last error, and returns its weight.
  uint32_t refusal(uint32_t index) {
    failed(refusals_[index].error);
    return weight_of_output(refusals_[index].output);
  }

  [[nodiscard]] WeightColumns weight_columns() const {
    return {column(weights(), &Weight::plan), column(weights(), &Weight::first_output)};
  }

  [[nodiscard]] PlaceColumns place_columns() const {
    const auto buffer_of = [](const Place& place) { return static_cast<int32_t>(place.buffer); };
    return {column(placement().places, buffer_of), column(placement().places, &Place::offset),
            column(placement().buffers, &Buffer::size)};
  }

 private:
  std::vector<Wanted> members_;
  std::vector<Refusal> refusals_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(plan) {
  using namespace emscripten;

  enum_<Destination>("Destination")
      .value("gpu", Destination::Gpu)
      .value("array", Destination::Array)
      .value("sink", Destination::Sink);
  value_object<Settings>("Settings")
      .field("destination", &Settings::destination)
      .field("maxBufferSize", &Settings::max_buffer_bytes)
      .field("maxBindingSize", &Settings::max_binding_bytes)
      .field("bindingAlignment", &Settings::binding_alignment)
      .field("split", &Settings::split)
      .field("pack", &Settings::pack)
      .field("inputOnGpu", &Settings::input_on_gpu);
  register_type<Runs>("Float64Array | undefined");
  value_object<SelectedRuns>("SelectedRuns")
      .field("experts", &SelectedRuns::experts)
      .field("dropsExpertDimension", &SelectedRuns::drops_expert_dimension)
      .field("rows", &SelectedRuns::rows)
      .field("elements", &SelectedRuns::elements);
  value_object<WeightColumns>("WeightColumns")
      .field("plan", &WeightColumns::plan)
      .field("firstOutput", &WeightColumns::first_output);
  value_object<PlaceColumns>("PlaceColumns")
      .field("buffer", &PlaceColumns::buffer)
      .field("offset", &PlaceColumns::offset)
      .field("bufferSizes", &PlaceColumns::buffer_sizes);

  function(
      "paddedSize(bytes)", +[](double bytes) { return static_cast<double>(padded_size(to_size(bytes))); });
  class_<Load>("Load").function("planCount", &Load::plan_count).function("stepCount", &Load::step_count);
  class_<Planner, base<Load>>("Planner")
      .constructor<const ModelHandle&, const Settings&, const Switches&>()
      .function("add(tensor, output)", &Planner::add_whole)
      .function("addPart(tensor, output, runs)", &Planner::add_part)
      .function("addMember(tensor, output)", &Planner::add_member)
      .function("fuse(name)", &Planner::fuse)
      .function("addBuffer(size, writable, bindable)", &Planner::add_callers_buffer)
      .function("aim(output, buffer, offset)", &Planner::aim_output)
      .function("place", &Planner::place_outputs)
      .function("refusal(index)", &Planner::refusal)
      .function("weights", &Planner::weight_columns)
      .function("places", &Planner::place_columns);
}

}  // namespace tensorferry
