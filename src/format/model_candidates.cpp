#include "format/model_candidates.h"

#include <unordered_map>

#include "core/text.h"
#include "format/model_names.h"

namespace tensorferry::format {
namespace {

using enum Precedence;
using Positions = std::unordered_map<std::string, size_t>;

std::optional<Precedence> precedence_of(std::string_view path) {
  if (is_hidden(path)) return std::nullopt;
  const std::string name = to_lower(file_name(path));
  if (name == "model.safetensors") return UsualFile;
  if (name == "model.safetensors.index.json") return UsualIndex;
  if (name.ends_with(".safetensors.index.json")) return Index;
  if (name.ends_with(".gguf")) {
    const bool accessory =
        name.contains("mmproj") || name.starts_with("imatrix") || name.ends_with("imatrix.gguf");
    return accessory ? GgufAccessory : Gguf;
  }
  if (name.ends_with(".safetensors") || is_index_name(name)) return Safetensors;
  return name == "manifest.json" ? std::optional(Manifest) : std::nullopt;
}

Candidate candidate_of(const FileGroup& group) {
  const std::string_view path = group.paths[0];
  return {{.path = std::string(path), .files = {group.paths.begin(), group.paths.end()}},
          precedence_of(path).value_or(Manifest),
          std::string(folder_of(path)),
          model_stem(file_name(path))};
}

bool is_safetensors(const Candidate& candidate) {
  return candidate.precedence < Gguf || candidate.precedence == Safetensors;
}

/// The same for a model's index, its shards and the one file that they were merged into.
std::string identity(const Candidate& candidate) {
  return concat({candidate.folder, candidate.stem, is_safetensors(candidate) ? "/safetensors" : "/other"});
}

/// Moves the files of `part`, which is left empty, to `whole`.
void absorb(Candidate& whole, Candidate& part) {
  if (part.precedence < whole.precedence) {
    whole.precedence = part.precedence;
    whole.path = part.path;
  }
  for (std::string& file : std::exchange(part.files, {})) whole.files.push_back(std::move(file));
}

/// An index stands for the files of its name. One that has none stands for the other safetensors files of its
/// folder, which are its shards or have replaced them.
void merge_into_indexes(std::vector<Candidate>& candidates) {
  Positions indexes;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (is_index_name(file_name(candidates[i].path))) indexes.emplace(identity(candidates[i]), i);
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    const auto index = indexes.find(identity(candidates[i]));
    if (index != indexes.end() && index->second != i) absorb(candidates[index->second], candidates[i]);
  }
  Positions bare_indexes;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].files.size() == 1 && is_index_name(file_name(candidates[i].path)))
      bare_indexes.emplace(candidates[i].folder, i);
  }
  for (Candidate& candidate : candidates) {
    const auto index = bare_indexes.find(candidate.folder);
    if (index != bare_indexes.end() && candidate.precedence == Safetensors &&
        !is_index_name(file_name(candidate.path))) {
      absorb(candidates[index->second], candidate);
    }
  }
}

/// What is left of a name without the start that it shares with others, cut after a dash or a dot:
/// `Llama-3.2-1B-Q4_0` beside `Llama-3.2-1B-Q8_0` leaves `Q4_0`.
std::string_view distinct_end(std::string_view stem, size_t shared) {
  for (; shared > 0; --shared) {
    const bool in_version = stem[shared - 1] == '.' && shared < stem.size() && stem[shared] <= '9';
    if ((stem[shared - 1] == '-' || stem[shared - 1] == '.') && !in_version) break;
  }
  return stem.substr(shared);
}

/// Gives each candidate a short name of its own: its folder, the distinct end of its name, or else its path.
void name_variants(std::vector<Candidate>& candidates) {
  struct Folder {
    size_t models = 0;
    std::optional<std::string_view> shared;  ///< The start of the stems of all but accessories.
  };
  std::unordered_map<std::string_view, Folder> folders;
  for (const Candidate& candidate : candidates) {
    Folder& folder = folders[candidate.folder];
    ++folder.models;
    if (candidate.precedence >= GgufAccessory) continue;
    const std::string_view shared = folder.shared.value_or(candidate.stem);
    folder.shared = shared.substr(0, std::ranges::mismatch(shared, candidate.stem).in1 - shared.begin());
  }
  Positions uses;
  for (Candidate& candidate : candidates) {
    const Folder& folder = folders[candidate.folder];
    const size_t shared = candidate.precedence >= GgufAccessory ? 0 : folder.shared.value_or("").size();
    candidate.variant = folder.models == 1 && !candidate.folder.empty()
                            ? candidate.folder.substr(0, candidate.folder.size() - 1)
                            : concat({candidate.folder, distinct_end(candidate.stem, shared)});
    ++uses[to_lower(candidate.variant)];
    for (const std::string& file : candidate.files) ++uses[to_lower(file)];
  }
  for (Candidate& candidate : candidates) {
    if (candidate.variant.empty() || uses[to_lower(candidate.variant)] > 1)
      candidate.variant = candidate.path;
  }
}

}  // namespace

bool is_hidden(std::string_view path) { return path.starts_with('.') || path.contains("/."); }

std::vector<Candidate> find_candidates(std::span<const std::string> listing) {
  std::vector<std::string_view> paths;
  for (const std::string& path : listing) {
    if (precedence_of(path)) paths.push_back(path);
  }
  const std::vector<FileGroup> groups = group_shards(paths);
  std::vector<Candidate> candidates;
  Positions whole_models;
  for (const FileGroup& group : groups) {
    candidates.push_back(candidate_of(group));
    if (group.whole && !is_index_name(file_name(group.paths[0]))) ++whole_models[identity(candidates.back())];
  }
  // Some shards of an earlier download are no rival to a whole model of the same name.
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!groups[i].whole && whole_models.contains(identity(candidates[i]))) candidates[i].files.clear();
  }
  merge_into_indexes(candidates);
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.files.empty(); });
  name_variants(candidates);
  return candidates;
}

}  // namespace tensorferry::format
