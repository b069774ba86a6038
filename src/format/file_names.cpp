#include "format/file_names.h"

#include "core/text.h"

namespace tensorferry::format {
namespace {

constexpr size_t kDigits = 5;
constexpr uint32_t kNoModel = UINT32_MAX;

/// 0 unless all are digits.
uint32_t parse_digits(std::string_view digits) {
  uint32_t value = 0;
  for (const char c : digits) {
    if (c < '0' || c > '9') return 0;
    value = value * 10 + (c - '0');
  }
  return value;
}

std::string five_digits(uint32_t value) { return concat({100'000 + value}).substr(1); }

/// Lower is better. Names are ranked as Transformers ranks them, and a file nearer the top of the folder
/// always wins.
uint32_t entry_rank(std::string_view path) {
  const std::string name = to_lower(path.substr(path.rfind('/') + 1));
  if (name.starts_with('.')) return kNoModel;
  const bool gguf = name.ends_with(".gguf");
  const bool matches[] = {name == "model.safetensors",
                          name == "model.safetensors.index.json",
                          name.ends_with(".safetensors.index.json"),
                          gguf && !name.contains("mmproj"),
                          name.ends_with(".safetensors"),
                          gguf,
                          name == "manifest.json"};
  const auto rank = static_cast<uint32_t>(std::ranges::find(matches, true) - matches);
  if (rank < std::size(matches))
    return rank + std::size(matches) * static_cast<uint32_t>(std::ranges::count(path, '/'));
  // The content decides what a file with any other name is, if it is the only one.
  return name.ends_with(".json") ? kNoModel : kNoModel - 1;
}

bool same_model(std::string_view a, std::string_view b) {
  const auto shard = ShardName::parse(a);
  const auto other = ShardName::parse(b);
  return shard && other && shard->with_number(other->number) == b;
}

}  // namespace

std::optional<ShardName> ShardName::parse(std::string_view path) {
  const size_t of = path.rfind("-of-");
  if (of == std::string_view::npos || of <= kDigits || path.size() < of + 4 + kDigits) return std::nullopt;
  const ShardName name{.prefix = path.substr(0, of - kDigits - 1),
                       .extension = path.substr(of + 4 + kDigits),
                       .number = parse_digits(path.substr(of - kDigits, kDigits)),
                       .count = parse_digits(path.substr(of + 4, kDigits))};
  if (path[name.prefix.size()] != '-' || name.number == 0 || name.number > name.count) return std::nullopt;
  return name;
}

std::string ShardName::with_number(uint32_t other) const {
  return concat({prefix, "-", five_digits(other), "-of-", five_digits(count), extension});
}

Result<std::string_view> choose_entry(Json listing) {
  uint32_t best_rank = kNoModel;
  std::string_view best;
  std::string_view rival;
  for (size_t i = 0; i < listing.item_count(); ++i) {
    const std::string_view path = listing.item(i).text();
    const uint32_t rank = entry_rank(path);
    if (rank < best_rank) {
      best_rank = rank;
      best = path;
      rival = {};
    } else if (rank == best_rank && !same_model(best, path)) {
      rival = path;
    }
  }
  if (best_rank == kNoModel || (best_rank == kNoModel - 1 && !rival.empty())) {
    return fail(
        ErrorCode::NotAModel,
        {"There is no .gguf, .safetensors or manifest.json among the files. Pass the model's own folder."});
  }
  if (rival.empty()) return best;
  return fail(ErrorCode::InvalidArgument, {"The files hold more than one model, such as ", Quoted{best},
                                           " and ", Quoted{rival}, ". Pass only one."});
}

}  // namespace tensorferry::format
