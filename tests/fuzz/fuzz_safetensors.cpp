// Input: a safetensors header without its length, the start of its data, and config.json.
#include "harness.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry::format;
  auto parts = split_input(data, size);
  parts.resize(3);
  MemoryModel model{.entry = "model.safetensors", .sizes_known = false};
  model.files[model.entry] = with_length(parts[0]) + parts[1] + std::string(64, 0);
  model.files["config.json"] = parts[2];
  check_model(std::move(model));
  return 0;
}
