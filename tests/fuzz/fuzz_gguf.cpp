// Input: a GGUF file, or the shards of a split one. Odd lengths are read as streams of unknown size.
#include "harness.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry::format;
  auto parts = split_input(data, size);
  parts.resize(std::min<size_t>(parts.size(), 9));
  MemoryModel model{.partial = size % 4 < 2, .sizes_known = size % 2 == 0};
  for (size_t i = 0; i < parts.size(); ++i) {
    model.entry = tensorferry::concat({"m-0000", i + 1, "-of-0000", parts.size(), ".gguf"});
    model.files[model.entry] = parts[i];
  }
  check_model(std::move(model));
  return 0;
}
