// Input: a variant, an index, then the paths of a folder's files, a line each. Odd lengths allow missing
// shards.
#include <ranges>

#include "harness.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorferry;
  using namespace tensorferry::format;
  auto parts = split_input(data, size);
  parts.resize(3);
  MemoryModel model{.variant = parts[0], .partial = size % 2 == 1};
  std::vector<std::string> listing;
  for (const auto line : std::views::split(parts[2], '\n')) {
    const std::string path(line.begin(), line.end());
    const std::string header =
        concat({"{\"t", listing.size(), R"(":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}})"});
    if (model.files.emplace(path, path.ends_with(".json") ? parts[1] : with_length(header)).second)
      listing.push_back(path);
  }
  check_model(model);

  // Each choice's variant picks that choice.
  std::vector<ModelChoice> choices;
  if (choose_model(listing, model.variant, choices)) return 0;
  for (const ModelChoice& choice : choices | std::views::take(8)) {
    std::vector<ModelChoice> none;
    require(choose_model(listing, choice.variant, none) == choice.path);
  }
  return 0;
}
