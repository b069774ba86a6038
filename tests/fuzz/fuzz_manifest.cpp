// Input: a shard manifest, and tensors.json.
#include "harness.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry::format;
  auto parts = split_input(data, size);
  parts.resize(2);
  MemoryModel model{.files = {{"manifest.json", parts[0]}, {"tensors.json", parts[1]}},
                    .entry = "manifest.json"};
  check_model(std::move(model));
  return 0;
}
