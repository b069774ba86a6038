// Input: the JSON request for one tensor, with the load's settings as its `config`.
#include "../cpp/load_driver.h"

namespace tensorferry::steps {
namespace {

constexpr uint64_t kLargestPlanned = uint64_t{1} << 33;
constexpr uint64_t kLargestSplit = 4096;
constexpr uint64_t kLargestRun = 1 << 16;

/// Mostly zeros and small bytes, which make valid group indices and scales.
Buffer sparse_bytes(uint64_t size, size_t seed) {
  Buffer bytes(size);
  for (size_t i = 0; i < size; ++i)
    bytes[i] = seed % 2 == 0 ? (i * seed + 7) % 0x3c : i % 8 == 0 ? i / 8 % 2 : 0;
  return bytes;
}

Status check_request(std::string text) {
  const size_t seed = text.size();
  TF_TRY(document, JsonDocument::parse(std::move(text)));
  const Json request = document->root();
  TF_TRY(location, parse_sized_location(request, ""));
  // A plan grows with its tensor and its parts, and a real device's limits keep those few.
  const uint64_t elements = *element_count(location.shape);
  if (elements > (request["config"]["split"].flag() ? kLargestSplit : kLargestPlanned)) return {};

  TF_TRY(job, plan_request(request));
  TF_TRY(companions, parse_companions(request["companions"], location, nullptr));
  std::vector<uint64_t> sizes{*job.tensor.codes.byte_size()};
  for (const Companion& companion : companions) sizes.push_back(*companion.stored.byte_size());
  for (const Step& step : job.steps) {
    for (const Need& need : job.needs(step))
      require(need.bytes.count > 0 && need.bytes.end() <= sizes[need.input]);
  }
  if (std::ranges::max(sizes) > kLargestRun) return {};

  std::vector<Buffer> inputs;
  inputs.reserve(sizes.size());
  for (const uint64_t size : sizes) inputs.push_back(sparse_bytes(size, seed));
  if (elements > 0) require(job.tensor.locate(elements - 1).byte_offset < sizes[0]);
  TF_CHECK(run_steps(job, inputs));
  return {};
}

}  // namespace
}  // namespace tensorferry::steps

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry;
  // JavaScript writes the request, so it is never anything but UTF-8.
  if (std::any_of(data, data + size, [](uint8_t byte) { return byte >= 0x80; })) return -1;
  const Status status = steps::check_request(std::string(as_text({data, size})));
  steps::require(status || !status.error().message.empty());
  return 0;
}
