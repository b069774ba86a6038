// Runs the steps of a Load, on the bytes and the buffers that JavaScript lends.
#include <emscripten/bind.h>

#include "encode/encoder.h"
#include "gpu/uploader.h"
#include "marshal.h"
#include "scheme/storage_of.h"

extern "C" {
// Defined in host.js. An array or a buffer is named by its number in the load's Placement.
void tf_write_array(uint32_t array, double offset, const void* from, size_t count);
void tf_copy_to_array(uint32_t slot, double offset, size_t count, uint32_t array, double array_offset);
void tf_upload(uint32_t slot, double offset, size_t count, WGPUQueue queue, WGPUBuffer buffer,
               double buffer_offset);
void tf_upload_to_lent(uint32_t slot, double offset, size_t count, WGPUQueue queue, uint32_t buffer,
                       double buffer_offset);
WGPUDevice tf_import_device(emscripten::EM_VAL device);
WGPUBuffer tf_import_buffer(uint32_t buffer);
emscripten::EM_VAL tf_export_buffer(WGPUBuffer buffer);
}

namespace tensorferry {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(DeviceValue);
EMSCRIPTEN_DECLARE_VAL_TYPE(BufferValue);

/// The stored bytes of a step, in slots.
class SlotInputs final : public UploadableInputs {
 public:
  /// For bytes in hand: slot `i` holds all of input `i`.
  SlotInputs() = default;
  /// The slots from `first_slot` on hold one need each.
  SlotInputs(std::vector<Need> needs, uint32_t first_slot)
      : needs_(std::move(needs)), first_slot_(first_slot) {}

  void read(uint32_t input, Range bytes, void* to) const override {
    const auto [slot, offset] = find(input, bytes);
    tf_copy_in(slot, offset, to, bytes.count);
  }
  void upload(uint32_t input, Range bytes, WGPUQueue queue, WGPUBuffer buffer, uint64_t at) const override {
    const auto [slot, offset] = find(input, bytes);
    tf_upload(slot, offset, bytes.count, queue, buffer, static_cast<double>(at));
  }
  void upload_to_lent(uint32_t input, Range bytes, WGPUQueue queue, uint32_t buffer,
                      uint64_t at) const override {
    const auto [slot, offset] = find(input, bytes);
    tf_upload_to_lent(slot, offset, bytes.count, queue, buffer, static_cast<double>(at));
  }
  void copy_to_array(uint32_t input, Range bytes, uint32_t array, uint64_t at) const {
    const auto [slot, offset] = find(input, bytes);
    tf_copy_to_array(slot, offset, bytes.count, array, static_cast<double>(at));
  }

 private:
  [[nodiscard]] std::pair<uint32_t, double> find(uint32_t input, Range bytes) const {
    if (needs_.empty()) return {input, static_cast<double>(bytes.first)};
    const auto need = std::ranges::find(needs_, input, &Need::input);
    return {first_slot_ + (need - needs_.begin()), static_cast<double>(bytes.first - need->bytes.first)};
  }

  std::vector<Need> needs_;
  uint32_t first_slot_ = 0;
};

/// By step, and then by span. js/transfer/reads.ts says what spans mean.
struct StepColumns {
  Doubles weight, new_bytes, need_count, span_count;
  Doubles input, file, offset, size;
};

/// Lists `count` steps from `first`, or as many as are left.
StepColumns list_steps(const Load& load, uint32_t first, uint32_t count) {
  std::vector<double> weight, new_bytes, need_count, span_count, input, file, offset, size;
  for (uint32_t step = first; step < load.step_count() && step - first < count; ++step) {
    const Job job = load.job(step);
    const std::vector<Need> needs = job.plan.needs(job.step);
    const size_t spans_before = input.size();
    for (const Need& need : needs) {
      load.for_each_span(job, need, [&](Span span) {
        input.push_back(need.input);
        file.push_back(span.file);
        offset.push_back(static_cast<double>(span.bytes.first));
        size.push_back(static_cast<double>(span.bytes.count));
      });
    }
    weight.push_back(job.weight);
    new_bytes.push_back(job.step.new_bytes);
    need_count.push_back(needs.size());
    span_count.push_back(input.size() - spans_before);
  }
  return {Doubles(weight), Doubles(new_bytes), Doubles(need_count), Doubles(span_count),
          Doubles(input),  Doubles(file),      Doubles(offset),     Doubles(size)};
}

/// For bytes in hand, which are in the slots.
bool check_shape_in_hand(const Load& load) {
  const Tensor& tensor = load.tensors()[0];
  const Status status = check_shape_companion(load.routed(0).plan.members[0], tensor.shape, SlotInputs());
  return status || succeeded(in_tensor(tensor.name, status.error()));
}

/// The load must outlive it.
class Runner final : OutputWriter {
 public:
  explicit Runner(const Load& load) : load_(load) {}

  void use_device(const DeviceValue& device) {
    uploader_ = std::make_unique<Uploader>(load_, tf_import_device(device.as_handle()), tf_import_buffer);
  }
  void decode_on_cpu() { uploader_->shaders_work = false; }
  void use_sink(ValueSink* sink) { sink_ = sink; }

  /// `first_slot` is negative for bytes in hand. Returns how many bytes it moved, or -1.
  double run(uint32_t step, int32_t first_slot) {
    const Job job = load_.job(step);
    const SlotInputs inputs =
        first_slot < 0 ? SlotInputs() : SlotInputs(job.plan.needs(job.step), first_slot);
    const auto moved = uploader_ ? uploader_->run(step, job, inputs, converter_) : run_on_cpu(job, inputs);
    if (moved) return static_cast<double>(*moved);
    blame(job, moved.error());
    return -1;
  }

  void submit() { uploader_->submit(); }

  BufferValue read_overflow() {
    const Reference<WGPUBuffer> buffer(uploader_->read_overflow().release());
    return BufferValue(emscripten::val::take_ownership(tf_export_buffer(buffer.get())));
  }

  /// Makes the step's overflow the last error.
  void blame_overflow(uint32_t step) {
    const Job job = load_.job(step);
    blame(job, cannot_store_as(*find_dtype("F16")).error());
  }

 private:
  void blame(const Job& job, const Error& error) const {
    failed(in_tensor(load_.tensors()[job.tensor].name, error).error());
  }

  Result<uint64_t> run_on_cpu(const Job& job, const SlotInputs& inputs) {
    const Range source = job.step.source;
    if (job.feed().method == Method::Copy) {
      job.for_each_piece(job.step.position, source.count, [&](uint32_t output, uint64_t offset, Range part) {
        inputs.copy_to_array(job.feed().source.input, {source.first + part.first, part.count},
                             load_.placement().places[output].buffer, offset);
      });
    } else {
      TF_CHECK(sink_ != nullptr ? converter_.scan(job, inputs, *sink_)
                                : converter_.convert(job, inputs, *this));
    }
    return source.count;
  }

  void write(uint32_t output, uint64_t offset, Bytes bytes) override {
    tf_write_array(load_.placement().places[output].buffer, static_cast<double>(offset), bytes.data(),
                   bytes.size());
  }

  const Load& load_;
  std::unique_ptr<Uploader> uploader_;
  ValueSink* sink_ = nullptr;
  Converter converter_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(load) {
  using namespace emscripten;

  register_type<DeviceValue>("GPUDevice");
  register_type<BufferValue>("GPUBuffer");
  value_object<StepColumns>("StepColumns")
      .field("weight", &StepColumns::weight)
      .field("newBytes", &StepColumns::new_bytes)
      .field("needCount", &StepColumns::need_count)
      .field("spanCount", &StepColumns::span_count)
      .field("input", &StepColumns::input)
      .field("file", &StepColumns::file)
      .field("offset", &StepColumns::offset)
      .field("size", &StepColumns::size);
  function("listSteps(load, first, count)", list_steps);
  function("checkShapeInHand(load)", check_shape_in_hand);

  class_<ValueSink>("ValueSink");
  class_<Runner>("Runner")
      .constructor<const Load&>()
      .function("useDevice(device)", &Runner::use_device)
      .function("decodeOnCpu", &Runner::decode_on_cpu)
      .function("useSink(sink)", &Runner::use_sink, allow_raw_pointers())
      .function("run(step, firstSlot)", &Runner::run)
      .function("submit", &Runner::submit)
      .function("readOverflow", &Runner::read_overflow)
      .function("blameOverflow(step)", &Runner::blame_overflow);
}

}  // namespace tensorferry
