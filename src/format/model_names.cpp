#include "format/model_names.h"

#include <unordered_map>

#include "core/result.h"
#include "core/text.h"

namespace tensorferry::format {
namespace {

constexpr std::string_view kUsualIndex = "model.safetensors.index.json";

/// `model-00003.safetensors`, `layers-3.safetensors` or `weights.03.safetensors`: a shard with no count.
bool is_uncounted_shard(std::string_view name) {
  const size_t separator = name.find_first_of("-_.");
  return is_one_of(name.substr(0, separator), {"model", "layers", "weights", "consolidated"}) &&
         separator < name.size() - 1 && name[separator + 1] >= '0' && name[separator + 1] <= '9';
}

}  // namespace

bool is_index_name(std::string_view name) {
  const std::string lower = to_lower(name);
  return lower.ends_with(".json") && lower.contains(".safetensors.") && lower.contains(".index.");
}

std::string model_stem(std::string_view name) {
  const auto shard = ShardName::parse(name);
  const std::string plain = shard ? shard->without_numbers() : std::string(name);
  std::string stem;
  for (size_t start = 0; start < plain.size();) {
    const size_t end = std::min(plain.find('.', start + 1), plain.size());
    const std::string_view part = std::string_view(plain).substr(start, end - start);
    if (!is_one_of(to_lower(part), {".safetensors", ".gguf", ".index", ".json"})) stem += part;
    start = end;
  }
  return stem;
}

bool is_shard_name(std::string_view name) {
  const auto shard = ShardName::parse(name);
  return shard ? shard->count > 1 || shard->number == 0 : is_uncounted_shard(name);
}

std::vector<std::string> index_names_for(std::string_view name) {
  const auto shard = ShardName::parse(name);
  std::vector<std::string> names;
  const auto add = [&names](TextParts parts) {
    if (std::string index = concat(parts); !std::ranges::contains(names, index))
      names.push_back(std::move(index));
  };
  if (shard) {
    const std::string stem = model_stem(name);
    if (const size_t dot = stem.rfind('.'); dot != std::string::npos) {
      add({stem.substr(0, dot), ".safetensors.index", stem.substr(dot), ".json"});
      add({stem.substr(0, dot), ".safetensors", stem.substr(dot), ".index.json"});
    }
    add({stem, ".safetensors.index.json"});
    if (!shard->ending.ends_with(".safetensors")) add({shard->without_numbers(), ".index.json"});
  }
  add({kUsualIndex});
  return names;
}

std::vector<FileGroup> group_shards(std::span<const std::string_view> paths) {
  std::vector<FileGroup> groups;
  std::unordered_map<std::string, size_t> by_series;
  for (const std::string_view path : paths) {
    const auto shard = ShardName::parse(path);
    const size_t group =
        shard ? by_series.emplace(concat({shard->before, "/", shard->after}), groups.size()).first->second
              : groups.size();
    if (group == groups.size()) groups.emplace_back();
    groups[group].paths.push_back(path);
  }
  for (FileGroup& group : groups) {
    const auto first = ShardName::parse(group.paths[0]);
    if (!first) continue;
    group.whole = group.paths.size() >= first->count;
    if (!group.whole) continue;
    std::vector<bool> present(first->count + 1);
    for (const std::string_view path : group.paths)
      present[ShardName::parse(path).value_or(*first).number] = true;
    group.whole = missing_numbers(present).empty();
  }
  return groups;
}

std::string_view whole_model_among(std::span<const std::string_view> names, std::string_view stem,
                                   bool any_name) {
  std::vector<std::string_view> same_name;
  std::vector<std::string_view> other_name;
  for (const FileGroup& group : group_shards(names)) {
    const std::string_view name = group.paths[0];
    if (!group.whole) continue;
    if (model_stem(name) == stem) same_name.push_back(name);
    // Any other single file may be an adapter or one more part.
    if (ShardName::parse(name) || name == "consolidated.safetensors") other_name.push_back(name);
  }
  const auto& found = same_name.empty() && any_name ? other_name : same_name;
  return found.size() == 1 ? found[0] : std::string_view();
}

}  // namespace tensorferry::format
