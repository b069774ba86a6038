// Runs a load's steps, giving each step no byte beyond those that it said it needs.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "load/converter.h"
#include "tensor/location.h"

namespace tensorferry::steps {

using Data = std::vector<uint8_t>;

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline bool within(Range inner, Range outer) {
  return inner.first >= outer.first && inner.end() <= outer.end();
}

/// `{ location, companions: { [role]: { location } } }`, as a weight and then its companions.
inline Result<Tensors> read_tensors(Json described) {
  Tensors tensors;
  TF_TRY(weight, read_location(described["location"], described["name"].text()));
  tensors.push_back(std::move(weight));
  for (size_t i = 0; i < described["companions"].member_count(); ++i) {
    const auto [name, value] = described["companions"].member(i);
    TF_TRY(role, companion_role(name));
    if (tensors[0].companion(role)) continue;
    TF_TRY(companion, read_location(value["location"], name));
    tensors[0].add_companion(role, static_cast<TensorIndex>(tensors.size()));
    tensors.push_back(std::move(companion));
  }
  return tensors;
}

/// `stored` holds the bytes of each of the load's tensors.
class StepInputs final : public Inputs {
 public:
  StepInputs(const Load& load, const Job& job, const std::vector<Data>& stored)
      : load_(load), job_(job), stored_(stored), needs_(job.plan.needs(job.step)) {
    for (const Need& need : needs_)
      require(need.bytes.count > 0 && within(need.bytes, {0, of(need.input).size()}));
  }

  void read(uint32_t input, Range bytes, void* to) const override {
    const auto need = std::ranges::find(needs_, input, &Need::input);
    require(need != needs_.end() && within(bytes, need->bytes));
    std::memcpy(to, of(input).data() + bytes.first, bytes.count);
  }

 private:
  [[nodiscard]] const Data& of(uint32_t input) const { return stored_[load_.input_tensor(job_, input)]; }

  const Load& load_;
  const Job& job_;
  const std::vector<Data>& stored_;
  std::vector<Need> needs_;
};

/// Insists that each byte of an output is written at most once.
struct CheckedWriter final : OutputWriter {
  void write(uint32_t output, uint64_t offset, Bytes bytes) override {
    require(within({offset, bytes.size()}, {0, outputs[output].size()}));
    require(std::memchr(&written[output][offset], 1, bytes.size()) == nullptr);
    std::memset(&written[output][offset], 1, bytes.size());
    std::memcpy(&outputs[output][offset], bytes.data(), bytes.size());
  }

  std::vector<Data> outputs;
  std::vector<Data> written;
};

/// The bytes of each output. The steps run backwards, since any order must do, and the CPU stands in for
/// shaders.
inline Result<std::vector<Data>> run_steps(const Load& load, const std::vector<Data>& stored) {
  CheckedWriter writer;
  for (const Place& place : load.placement().places) writer.outputs.emplace_back(place.size);
  writer.written = writer.outputs;
  const auto converter = std::make_unique<Converter>();
  for (uint32_t step = load.step_count(); step-- > 0;) {
    const Job job = load.job(step);
    const StepInputs needed(load, job, stored);
    if (job.feed().method == Method::Copy) {
      Data bytes(job.step.source.count);
      needed.read(job.feed().source.input, job.step.source, bytes.data());
      job.for_each_piece(job.step.position, bytes.size(), [&](uint32_t output, uint64_t offset, Range part) {
        writer.write(output, offset, Bytes(bytes).subspan(part.first, part.count));
      });
    } else {
      TF_CHECK(converter->convert(job, needed, writer));
    }
  }
  for (const Data& written : writer.written)
    require(written.empty() || std::memchr(written.data(), 0, written.size()) == nullptr);
  return std::move(writer.outputs);
}

}  // namespace tensorferry::steps
