// A whole load: its weights, their plans and their places. Weights, outputs and steps are numbered across it.
#pragma once

#include <unordered_map>

#include "plan/place.h"
#include "plan/plan.h"
#include "route/route.h"

namespace tensorferry {

/// A tensor, and the caller's `output` for it.
struct Wanted {
  TensorIndex tensor = 0;
  OutputChoice output = OutputChoice::Auto;
};

/// A plan, and the route that led to it. Tensors of one type, shape and role share theirs.
struct RoutedPlan {
  Plan plan;
  Route route;             ///< Of the first tensor.
  std::string fused_name;  ///< For several tensors.
};

/// One entry of the result.
struct Weight {
  uint32_t plan = 0;
  uint32_t first_member = 0;
  uint32_t first_output = 0;
  uint32_t first_step = 0;
};

/// A step, with all that running it needs.
struct Job {
  [[nodiscard]] const Feed& feed() const { return plan.feeds[step.feed]; }
  [[nodiscard]] const Storage& storage() const { return plan.members[feed().member]; }
  /// The type that it writes.
  [[nodiscard]] const Dtype& type() const { return *plan.forms[feed().form].matrix.dtype; }
  /// Calls `visit(output, offset, part)` for each part of `count` bytes that lies together in one of the
  /// load's outputs. `position` is where the bytes go, as in Step, and `part` counts from their start.
  void for_each_piece(uint64_t position, uint64_t count, auto visit) const {
    for (uint64_t done = 0; done < count;) {
      const Piece piece = plan.piece_at(feed().form, feed().interleaving, {position + done, count - done});
      visit(first_output + piece.output, piece.bytes.first, Range{done, piece.bytes.count});
      done += piece.bytes.count;
    }
  }

  const Plan& plan;
  const Step& step;
  uint32_t weight = 0;
  TensorIndex tensor = 0;
  uint32_t first_output = 0;  ///< Of the weight.
};

class Load {
 public:
  Load(std::shared_ptr<const Tensors> tensors, const Config& config, const Switches& switches)
      : tensors_(std::move(tensors)), config_(config), switches_(switches) {}

  /// Plans the next weight: a part of one tensor, or several that are fused under a name.
  Status add(std::span<const Wanted> wanted, const Selection& selection = {},
             std::string_view fused_name = {});

  /// Makes a buffer of the caller's known, and returns its number. With `input_on_gpu`, the input is the
  /// first.
  uint32_t add_buffer(const Buffer& buffer);
  /// Puts an output in such a buffer.
  Status aim(uint32_t output, uint32_t buffer, uint64_t offset);
  /// Places every other output, once all weights have been added. Each error names its weight.
  std::vector<Refusal> place();

  [[nodiscard]] Job job(uint32_t step) const;
  /// Calls `visit(span)` for the pieces of the files that hold a job's need, in order.
  void for_each_span(const Job& job, const Need& need, auto visit) const;
  /// The tensor that holds one of a job's inputs.
  [[nodiscard]] TensorIndex input_tensor(const Job& job, uint32_t input) const {
    return input == 0 ? job.tensor : job.storage().companions()[input - 1].tensor;
  }
  [[nodiscard]] std::string_view name_of_weight(uint32_t weight) const;

  [[nodiscard]] const Tensors& tensors() const { return *tensors_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const RoutedPlan& routed(uint32_t plan) const { return plans_[plan]; }
  [[nodiscard]] std::span<const Weight> weights() const { return weights_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] uint32_t plan_count() const { return static_cast<uint32_t>(plans_.size()); }
  [[nodiscard]] uint32_t step_count() const { return step_count_; }
  [[nodiscard]] uint32_t weight_of_output(uint32_t output) const {
    return weight_with(&Weight::first_output, output);
  }

 private:
  Result<uint32_t> make_plan(std::span<const Wanted> wanted, const Selection& selection,
                             std::string_view fused_name);
  /// The last weight whose `first` is at most `number`.
  [[nodiscard]] uint32_t weight_with(uint32_t Weight::* first, uint32_t number) const;
  [[nodiscard]] const Feed& first_feed(uint32_t output) const;

  std::shared_ptr<const Tensors> tensors_;
  Config config_;
  Switches switches_;
  std::vector<RoutedPlan> plans_;
  std::unordered_map<std::string, uint32_t> shared_plans_;
  std::vector<Weight> weights_;
  std::vector<TensorIndex> members_;
  Placement placement_;
  uint32_t step_count_ = 0;
};

void Load::for_each_span(const Job& job, const Need& need, auto visit) const {
  const Tensor& tensor = tensors()[input_tensor(job, need.input)];
  const std::vector<Span>& spans = tensor.extra().spans;
  if (spans.empty()) visit(Span{tensor.file, {tensor.offset + need.bytes.first, need.bytes.count}});
  uint64_t start = 0;
  for (const Span& span : spans) {
    const uint64_t from = std::max(start, need.bytes.first);
    const uint64_t to = std::min(start + span.bytes.count, need.bytes.end());
    if (from < to) visit(Span{span.file, {span.bytes.first + (from - start), to - from}});
    start += span.bytes.count;
  }
}

}  // namespace tensorferry
