// Input: JSON that describes one tensor, with the part and the form that are wanted and the load's settings.
#include "../cpp/load_driver.h"
#include "scheme/storage_of.h"

namespace tensorferry::steps {
namespace {

constexpr uint64_t kLargestPlanned = uint64_t{1} << 33;
constexpr uint64_t kLargestSplit = 4096;
constexpr uint64_t kLargestRun = 1 << 16;

/// Mostly zeros and small bytes, which make valid group indices and scales.
Data sparse_bytes(uint64_t size, size_t seed) {
  Data bytes(size);
  for (size_t i = 0; i < size; ++i)
    bytes[i] = seed % 2 == 0 ? (i * seed + 7) % 0x3c : i % 8 == 0 ? i / 8 % 2 : 0;
  return bytes;
}

/// `[[first, count], ...]`. Counts are kept small, since each expert of a run is looked at.
std::optional<std::vector<Range>> read_runs(Json list) {
  if (!list) return std::nullopt;
  std::vector<Range> runs;
  for (size_t i = 0; i < std::min<size_t>(list.item_count(), 8); ++i)
    runs.push_back(
        {list.item(i).item(0).size().value_or(kMaxSize), list.item(i).item(1).size().value_or(1) % 512});
  return runs;
}

template <class Enum>
Enum read_enum(Json number, Enum last) {
  return static_cast<Enum>(number.size().value_or(0) % (static_cast<uint64_t>(last) + 1));
}

Status check_request(std::string text) {
  const size_t seed = text.size();
  TF_TRY(document, JsonDocument::parse(std::move(text)));
  const Json request = document->root();
  TF_TRY(tensors, read_tensors(request));
  const Config config{.destination = request["toArray"].flag() ? Destination::Array : Destination::Gpu,
                      .max_binding_bytes = request["limit"].size().value_or(kMaxSize),
                      .split = request["split"].flag(),
                      .pack = request["pack"].flag()};
  const Switches switches{.function = read_enum(request["function"], RouteFunction::LiteRTInt4Fused),
                          .has_f16 = request["hasF16"].flag(),
                          .has_subgroups = true,
                          .use_fused_q4k = request["useFusedQ4K"].flag(),
                          .mixed_q4k = request["mixed"].flag(),
                          .q4k_layout = read_enum(request["q4kLayout"], Layout::Column)};
  const std::vector<Wanted> wanted(1 + request["fuse"].size().value_or(0) % 3,
                                   {.output = read_enum(request["output"], OutputChoice::Affine)});
  Selection selection;
  if (request["elements"] && wanted[0].output == OutputChoice::F32) {
    selection.elements = read_runs(request["elements"]);
  } else {
    selection = {.experts = read_runs(request["experts"]), .rows = read_runs(request["rows"])};
  }

  // A plan grows with its tensor and its parts, and a real device's limits keep those few.
  const uint64_t elements = tensors[0].elements();
  if (elements > (config.split || !selection.is_everything() ? kLargestSplit : kLargestPlanned)) return {};
  Load load(std::make_shared<Tensors>(std::move(tensors)), config, switches);
  TF_CHECK(load.add(wanted, wanted.size() == 1 ? selection : Selection()));
  load.place();

  const Storage& storage = load.routed(0).plan.members[0];
  std::vector<uint64_t> sizes{*storage.codes.byte_size()};
  for (const StoredCompanion& companion : storage.companions())
    sizes.push_back(*companion.stored.byte_size());
  for (uint32_t step = 0; step < load.step_count(); ++step) {
    const Job job = load.job(step);
    for (const Need& need : job.plan.needs(job.step))
      require(need.bytes.count > 0 && need.bytes.end() <= sizes[need.input]);
  }
  if (std::ranges::max(sizes) > kLargestRun) return {};

  std::vector<Data> stored;
  stored.reserve(sizes.size());
  for (const uint64_t size : sizes) stored.push_back(sparse_bytes(size, seed));
  if (elements > 0) require(storage.locate(elements - 1).byte_offset < sizes[0]);
  TF_CHECK(run_steps(load, stored));
  return {};
}

}  // namespace
}  // namespace tensorferry::steps

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry;
  // JavaScript writes a location, so it is never anything but UTF-8.
  if (std::any_of(data, data + size, [](uint8_t byte) { return byte >= 0x80; })) return -1;
  const Status status = steps::check_request(std::string(as_text({data, size})));
  steps::require(status || !status.error().message.empty());
  return 0;
}
