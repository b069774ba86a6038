#include "load/load.h"

#include <algorithm>

#include "core/bytes.h"

namespace tensorferry {
namespace {

/// All that the route and the plan of a tensor depend on. Empty for one with companions or the like.
std::string likeness(const Tensor& tensor, OutputChoice output) {
  const Details& details = tensor.extra();
  if (tensor.has_problem() || details.transform || !details.companions.empty()) return {};
  const std::array<uint64_t, 7> facts{static_cast<uint64_t>(tensor.dtype - all_dtypes().data()),
                                      tensor.size.value_or(UINT64_MAX),
                                      static_cast<uint64_t>(tensor.role),
                                      static_cast<uint64_t>(tensor.layout),
                                      tensor.big_endian ? 1U : 0U,
                                      details.original_shape.size(),
                                      static_cast<uint64_t>(output)};
  return concat(
      {as_text(bytes_of(std::span<const uint64_t>(facts))), as_text(bytes_of(std::span(tensor.shape)))});
}

}  // namespace

Result<uint32_t> Load::make_plan(std::span<const Wanted> wanted, const Selection& selection,
                                 std::string_view fused_name) {
  std::vector<Request> requests;
  Route first;
  for (const auto [tensor, output] : wanted) {
    const auto route = choose_route(tensors(), tensor, output, switches_, config_);
    if (!route) return in_tensor(tensors()[tensor].name, route.error());
    if (requests.empty()) first = *route;
    requests.push_back(route->request);
  }
  auto planned = plan(tensors(), requests, selection, config_);
  if (!planned) return in_tensor(tensors()[wanted[0].tensor].name, planned.error());
  plans_.push_back({std::move(*planned), first, std::string(fused_name)});
  return static_cast<uint32_t>(plans_.size() - 1);
}

Status Load::add(std::span<const Wanted> wanted, const Selection& selection, std::string_view fused_name) {
  const bool may_share = wanted.size() == 1 && fused_name.empty() && selection.is_everything();
  std::string key = may_share ? likeness(tensors()[wanted[0].tensor], wanted[0].output) : "";
  const auto shared = shared_plans_.find(key);
  TF_TRY(index, shared != shared_plans_.end() ? shared->second : make_plan(wanted, selection, fused_name));
  if (shared == shared_plans_.end() && !key.empty()) shared_plans_.emplace(std::move(key), index);

  const Plan& plan = plans_[index].plan;
  weights_.push_back({.plan = index,
                      .first_member = static_cast<uint32_t>(members_.size()),
                      .first_output = static_cast<uint32_t>(placement_.places.size()),
                      .first_step = step_count_});
  for (const Wanted& member : wanted) members_.push_back(member.tensor);
  for (const Output& output : plan.outputs) placement_.places.push_back({.size = output.bytes.count});
  step_count_ += static_cast<uint32_t>(plan.steps.size());
  return {};
}

uint32_t Load::add_buffer(const Buffer& buffer) {
  placement_.buffers.push_back(buffer);
  return static_cast<uint32_t>(placement_.buffers.size() - 1);
}

const Feed& Load::first_feed(uint32_t output) const {
  const Weight& weight = weights_[weight_of_output(output)];
  const Plan& plan = plans_[weight.plan].plan;
  return *std::ranges::find(plan.feeds, plan.outputs[output - weight.first_output].form, &Feed::form);
}

Status Load::aim(uint32_t output, uint32_t buffer, uint64_t offset) {
  const auto aimed = [&]() -> Status {
    const uint64_t size = placement_.places[output].size;
    if (config_.input_on_gpu) {
      const Method method = first_feed(output).method;
      if (method == Method::Adopt)
        return bad_target("cannot be combined with a GPUBuffer that needs no decoding", size);
      if (buffer == 0 && (method == Method::Copy || offset < plans_[0].plan.members[0].codes.byte_size()))
        return bad_target("overlaps the stored bytes, which it would overwrite before they are read", size);
      if (method == Method::DecodeOnGpu && !placement_.buffers[buffer].bindable)
        return bad_target("needs STORAGE usage, since a shader must write this tensor", size);
    }
    return placement_.aim(output, buffer, offset);
  }();
  if (aimed) return {};
  return in_tensor(name_of_weight(weight_of_output(output)), aimed.error());
}

std::vector<Refusal> Load::place() {
  shared_plans_ = {};
  if (config_.input_on_gpu) {
    const uint64_t needed = *plans_[0].plan.members[0].codes.byte_size();
    const uint64_t available = placement_.buffers[0].size;
    if (available < round_up(needed, 4)) {
      const Failure failure =
          fail(ErrorCode::SizeMismatch, {"its GPUBuffer has ", available, " of its ", needed, " bytes."});
      return {{0, in_tensor(name_of_weight(0), failure).error()}};
    }
    for (uint32_t output = 0; output < placement_.places.size(); ++output) {
      if (first_feed(output).method == Method::Adopt) placement_.places[output].buffer = 0;
    }
  }
  std::vector<Refusal> refusals = placement_.complete(config_);
  for (auto& [output, error] : refusals)
    error = in_tensor(name_of_weight(weight_of_output(output)), std::move(error)).error();
  return refusals;
}

uint32_t Load::weight_with(uint32_t Weight::* first, uint32_t number) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(weights_, number, {}, first) - weights_.begin() - 1);
}

Job Load::job(uint32_t step) const {
  const uint32_t index = weight_with(&Weight::first_step, step);
  const Weight& weight = weights_[index];
  const Plan& plan = plans_[weight.plan].plan;
  const Step& own = plan.steps[step - weight.first_step];
  return {.plan = plan,
          .step = own,
          .weight = index,
          .tensor = members_[weight.first_member + plan.feeds[own.feed].member],
          .first_output = weight.first_output};
}

std::string_view Load::name_of_weight(uint32_t weight) const {
  const std::string& fused = plans_[weights_[weight].plan].fused_name;
  return fused.empty() ? tensors()[members_[weights_[weight].first_member]].name : fused;
}

}  // namespace tensorferry
