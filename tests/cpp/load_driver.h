// Plans a request and runs its steps, giving each step no byte beyond those that it said it needs.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "load/converter.h"

namespace tensorferry::steps {

using Buffer = std::vector<uint8_t>;

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline bool within(Range inner, Range outer) {
  return inner.first >= outer.first && inner.end() <= outer.end();
}

class StepInputs final : public Inputs {
 public:
  StepInputs(const std::vector<Buffer>& inputs, std::vector<Need> needs)
      : inputs_(inputs), needs_(std::move(needs)) {
    for (const Need& need : needs_) require(within(need.bytes, {0, inputs_[need.input].size()}));
  }

  void read(uint32_t input, Range bytes, void* to) const override {
    const auto need = std::ranges::find(needs_, input, &Need::input);
    require(need != needs_.end() && within(bytes, need->bytes));
    std::memcpy(to, inputs_[input].data() + bytes.first, bytes.count);
  }

 private:
  const std::vector<Buffer>& inputs_;
  std::vector<Need> needs_;
};

/// Insists that an output is written in order, each byte once.
struct OutputWriter final : ByteWriter {
  void write(uint64_t offset, Bytes bytes) override {
    require(offset == written.size());
    written.insert(written.end(), bytes.begin(), bytes.end());
  }

  Buffer written;
};

/// The request holds its settings too, as `config`.
inline Result<Job> plan_request(Json request) {
  TF_TRY(config, Config::parse(request["config"]));
  JsonWriter answer;
  TF_TRY(job, Job::plan(request, config, nullptr, answer));
  require(JsonDocument::parse(std::string(answer.view())).has_value());
  return std::move(job);
}

/// The bytes of each output. The CPU stands in for shaders.
inline Result<std::vector<Buffer>> run_steps(const Job& job, const std::vector<Buffer>& inputs) {
  std::vector<OutputWriter> writers(job.outputs.size());
  const auto converter = std::make_unique<Converter>();
  for (const Step& step : job.steps) {
    const Output& output = job.outputs[step.output];
    const StepInputs needed(inputs, job.needs(step));
    if (output.method == Method::Copy) {
      Buffer bytes(step.source.count);
      needed.read(output.source.input, step.source, bytes.data());
      writers[step.output].write(step.position, bytes);
    } else {
      TF_CHECK(converter->convert(job, step, needed, writers[step.output]));
    }
  }
  std::vector<Buffer> outputs;
  for (size_t i = 0; i < writers.size(); ++i) {
    require(job.outputs[i].method == Method::Adopt ||
            writers[i].written.size() == job.outputs[i].byte_length);
    outputs.push_back(std::move(writers[i].written));
  }
  return outputs;
}

}  // namespace tensorferry::steps
