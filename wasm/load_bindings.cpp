// Load: plans tensors and runs their steps. js/load/bindings.ts documents each call.
#include <emscripten/bind.h>

#include <algorithm>

#include "gpu/uploader.h"
#include "marshal.h"

extern "C" {
// Defined in host.js.
void tf_copy_across(uint32_t from_slot, double from_offset, uint32_t to_slot, double to_offset, size_t count);
void tf_upload(uint32_t slot, double offset, size_t count, WGPUQueue queue, WGPUBuffer buffer,
               double buffer_offset);
WGPUDevice tf_import_device(emscripten::EM_VAL device);
WGPUBuffer tf_import_buffer(emscripten::EM_VAL buffer);
emscripten::EM_VAL tf_export_buffer(WGPUBuffer buffer);
}

namespace tensorferry {
namespace {

using emscripten::val;

/// Slot 0 is the output array. Input `i` is in slot `i + 1`: all of it, or only what a step needs.
class Slots final : public UploadableInputs, public ByteWriter {
 public:
  Slots() = default;
  explicit Slots(const std::vector<Need>& needs) {
    for (const Need& need : needs) starts_[need.input] = need.bytes.first;
  }

  void read(uint32_t input, Range bytes, void* to) const override {
    tf_copy_in(input + 1, offset(input, bytes), to, bytes.count);
  }
  void upload(uint32_t input, Range bytes, WGPUQueue queue, WGPUBuffer buffer, uint64_t at) const override {
    tf_upload(input + 1, offset(input, bytes), bytes.count, queue, buffer, static_cast<double>(at));
  }
  void write(uint64_t at, Bytes bytes) override {
    tf_copy_out(0, static_cast<double>(at), bytes.data(), bytes.size());
  }
  void copy(uint32_t input, Range bytes, uint64_t at) const {
    tf_copy_across(input + 1, offset(input, bytes), 0, static_cast<double>(at), bytes.count);
  }

 private:
  [[nodiscard]] double offset(uint32_t input, Range bytes) const {
    return static_cast<double>(bytes.first - starts_[input]);
  }

  std::array<uint64_t, 1 + kCompanionRoles.size()> starts_{};
};

val hand_over(OwnedBuffer owned) {
  const Reference<WGPUBuffer> buffer(owned.release());
  return val::take_ownership(tf_export_buffer(buffer.get()));
}

class Load {
 public:
  Load() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the scratch area.

  bool configure(std::string request) {
    return succeeded([&]() -> Status {
      TF_TRY(document, JsonDocument::parse(std::move(request)));
      TF_TRY(config, Config::parse(document->root()));
      config_ = std::move(config);
      return {};
    }());
  }

  void use_device(const val& device, const val& input, const val& target) {
    uploader_ =
        std::make_unique<Uploader>(tf_import_device(device.as_handle()), tf_import_buffer(input.as_handle()),
                                   tf_import_buffer(target.as_handle()));
  }

  void use_sink(ValueSink* sink) { sink_ = sink; }

  val add(std::string request) {
    auto document = JsonDocument::parse(std::move(request));
    if (!document) return failed(document.error());
    const Json root = (*document)->root();
    const Slots whole_inputs;
    JsonWriter out;
    auto job = Job::plan(root, config_, root["inHand"].flag() ? &whole_inputs : nullptr, out);
    if (!job) return failed(job.error());
    jobs_.push_back(std::move(*job));
    return answer(out.view());
  }

  bool run(uint32_t job, uint32_t step) {
    Slots slots(jobs_[job].needs(jobs_[job].steps[step]));
    return run_step(job, jobs_[job].steps[step], slots);
  }

  bool fill(uint32_t output) {
    Slots slots;
    return std::ranges::all_of(
        jobs_[0].steps, [&](const Step& step) { return step.output != output || run_step(0, step, slots); });
  }

  void clear() { jobs_.clear(); }
  void submit() { uploader_->batch().submit(); }
  val take_buffer(uint32_t job, uint32_t output) {
    return hand_over(uploader_->take(jobs_[job], job, output));
  }
  val read_overflow() { return hand_over(uploader_->batch().read_overflow()); }
  val fail_with_overflow(uint32_t job) {
    return failed(in_tensor(jobs_[job].tensor.name, f16_overflow()).error());
  }

  val locate(uint32_t job, double element) {
    const ElementPlace place = jobs_[job].tensor.locate(static_cast<uint64_t>(element));
    return answer(
        JsonWriter().sizes(std::array{place.block, place.index_in_block, place.byte_offset}).view());
  }

 private:
  bool run_step(uint32_t index, const Step& step, Slots& slots) {
    const Job& job = jobs_[index];
    const Output& output = job.outputs[step.output];
    Status status;
    if (uploader_) {
      status = uploader_->run(job, index, step, slots, converter_);
    } else if (sink_ != nullptr) {
      status = converter_.scan(job, step, slots, *sink_);
    } else if (output.method == Method::Copy) {
      slots.copy(output.source.input, step.source, step.position);
    } else {
      status = converter_.convert(job, step, slots, slots);
    }
    return status || succeeded(in_tensor(job.tensor.name, status.error()));
  }

  Config config_;
  std::vector<Job> jobs_;
  std::unique_ptr<Uploader> uploader_;
  ValueSink* sink_ = nullptr;
  Converter converter_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(load) {
  emscripten::class_<ValueSink>("ValueSink");
  emscripten::class_<Load>("Load")
      .constructor()
      .function("configure", &Load::configure)
      .function("useDevice", &Load::use_device)
      .function("useSink", &Load::use_sink, emscripten::allow_raw_pointers())
      .function("add", &Load::add)
      .function("run", &Load::run)
      .function("fill", &Load::fill)
      .function("clear", &Load::clear)
      .function("submit", &Load::submit)
      .function("takeBuffer", &Load::take_buffer)
      .function("readOverflow", &Load::read_overflow)
      .function("failWithOverflow", &Load::fail_with_overflow)
      .function("locate", &Load::locate);
}

}  // namespace tensorferry
