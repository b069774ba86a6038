// Input: an index, then the header of each shard that it names, without its length.
#include "harness.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry::format;
  auto parts = split_input(data, size);
  parts.resize(std::min<size_t>(parts.size(), 10));
  MemoryModel model{.partial = size % 4 < 2, .sizes_known = false};
  model.files["model.safetensors.index.json"] = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string name =
        tensorferry::concat({"model-0000", i, "-of-0000", parts.size() - 1, ".safetensors"});
    model.files[name] = with_length(parts[i]) + std::string(64, 0);
    // Even lengths start from a shard, and odd ones from the folder.
    if (size % 2 == 0) model.entry = name;
  }
  check_model(std::move(model));
  return 0;
}
