#include "plan/place.h"

#include <algorithm>

namespace tensorferry {
namespace {

/// An output and what it is sorted by. Ties keep the outputs' order.
struct Ranked {
  uint64_t major = 0;
  uint64_t minor = 0;
  uint32_t output = 0;

  auto operator<=>(const Ranked&) const = default;
};

void refuse_overlaps(const Placement& placement, std::vector<Refusal>& refusals) {
  std::vector<Ranked> aimed;
  for (uint32_t output = 0; output < placement.places.size(); ++output) {
    const Place& place = placement.places[output];
    if (place.buffer != Place::kNowhere && place.size > 0)
      aimed.push_back({place.buffer, place.offset, output});
  }
  std::ranges::sort(aimed);
  uint64_t taken_to = 0;
  for (size_t i = 0; i < aimed.size(); ++i) {
    const Place& place = placement.places[aimed[i].output];
    if (i > 0 && aimed[i - 1].major != place.buffer) taken_to = 0;
    if (place.offset < taken_to) {
      refusals.push_back(
          {aimed[i].output,
           bad_target("overlaps that of another tensor, companion or part", place.size).error()});
    }
    taken_to = std::max(taken_to, place.offset + place.size);
  }
}

/// First fit, largest first, which comes close to the fewest buffers. Within a buffer the outputs keep the
/// load's order, so that small neighbours can be written together.
void pack(Placement& placement, std::vector<Ranked> outputs, const Config& config) {
  const auto first_buffer = static_cast<uint32_t>(placement.buffers.size());
  const uint64_t limit = config.chosen_buffer_limit();
  const auto room_for = [&](const Place& place) {
    return round_up(padded_size(place.size), config.binding_alignment);
  };
  uint64_t total = 0;
  for (const Ranked& each : outputs) total += room_for(placement.places[each.output]);
  if (total > limit) std::ranges::sort(outputs);

  std::vector<uint64_t> used;
  for (const Ranked& each : outputs) {
    Place& place = placement.places[each.output];
    auto bin = std::ranges::find_if(used, [&](uint64_t bytes) { return bytes + room_for(place) <= limit; });
    if (bin == used.end()) bin = used.insert(bin, 0);
    *bin += room_for(place);
    place.buffer = first_buffer + static_cast<uint32_t>(bin - used.begin());
  }

  placement.buffers.resize(first_buffer + used.size());
  for (Place& place : placement.places) {
    if (place.buffer == Place::kNowhere || place.buffer < first_buffer) continue;
    uint64_t& size = placement.buffers[place.buffer].size;
    place.offset = round_up(size, config.binding_alignment);
    size = place.offset + padded_size(place.size);
  }
}

}  // namespace

Failure bad_target(const char* problem, uint64_t size) {
  return fail(ErrorCode::InvalidArgument, {"`target` ", problem, " (", size, " bytes)."});
}

Status Placement::aim(uint32_t output, uint32_t buffer, uint64_t offset) {
  const Buffer& target = buffers[buffer];
  const uint64_t size = places[output].size;
  if (offset % 4 != 0 || !target.writable)
    return bad_target("needs a buffer with COPY_DST usage, and an offset that is a multiple of 4", size);
  if (offset + round_up(size, 4) > target.size) return bad_target("ends before the tensor does", size);
  if (size % 4 != 0 && !target.bindable)
    return bad_target("needs STORAGE usage, since a shader must write the tensor's last bytes", size);
  places[output] = {buffer, offset, size};
  return {};
}

std::vector<Refusal> Placement::complete(const Config& config) {
  std::vector<Refusal> refusals;
  if (!buffers.empty()) refuse_overlaps(*this, refusals);
  const bool to_gpu = config.destination == Destination::Gpu;
  std::vector<Ranked> to_pack;
  for (uint32_t output = 0; output < places.size(); ++output) {
    Place& place = places[output];
    if (place.buffer != Place::kNowhere) continue;
    if (to_gpu && place.size > config.output_limit()) {
      refusals.push_back({output, fail(ErrorCode::TooLarge,
                                       {"it needs a buffer of ", place.size, " bytes, over the device's ",
                                        config.output_limit(), ". Request the limits that plan() gives",
                                        config.split ? "." : ", or pass `split: true`."})
                                      .error()});
    } else if (config.pack) {
      to_pack.push_back({.major = kMaxSize - place.size, .output = output});
    } else {
      place.buffer = static_cast<uint32_t>(buffers.size());
      buffers.push_back({.size = to_gpu ? padded_size(place.size) : place.size});
    }
  }
  if (!to_pack.empty()) pack(*this, std::move(to_pack), config);
  return refusals;
}

}  // namespace tensorferry
