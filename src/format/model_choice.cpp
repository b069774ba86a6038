#include "format/model_choice.h"

#include "core/text.h"
#include "format/checks.h"
#include "format/model_candidates.h"
#include "format/shard_name.h"
#include "format/sniff.h"

namespace tensorferry::format {
namespace {

using Candidates = std::vector<const Candidate*>;

/// How well a variant names a model; the best first.
enum class Match : uint8_t { Exact, OwnVariant, WholeName, End, Words, StartOfWord, None };

bool is_separator(char c) { return std::string_view("/-_. ").contains(c); }

/// `Q4_K` ends `m-Q4_K`, is words of `m-Q4_K_M`, and is not in `m-IQ4_K`; nor is `F16` in `BF16`.
Match match(const Candidate& candidate, std::string_view wanted) {
  const std::string variant = to_lower(wanted);
  if (wanted == candidate.variant) return Match::Exact;
  if (variant == to_lower(candidate.variant)) return Match::OwnVariant;
  Match best = Match::None;
  for (const std::string& name : {concat({candidate.folder, candidate.stem}), candidate.path}) {
    const std::string text = to_lower(concat({"/", name, "/"}));
    for (size_t at = text.find(variant, 1); at != std::string::npos; at = text.find(variant, at + 1)) {
      if (!is_separator(text[at - 1]) && !is_separator(text[at])) continue;
      const char after = text[at + variant.size()];
      best = std::min(best, after == '/' ? text[at - 1] == '/' ? Match::WholeName : Match::End
                            : is_separator(after) || is_separator(variant.back()) ? Match::Words
                                                                                  : Match::StartOfWord);
    }
  }
  return best;
}

bool is_accessory(const Candidate* candidate) { return candidate->precedence == Precedence::GgufAccessory; }

Candidates best_matches(const Candidates& candidates, std::string_view variant) {
  // `F16` means the model, and never `mmproj-F16` in its place.
  const bool accessories_count =
      contains_any(to_lower(variant), {"mmproj", "imatrix"}) || std::ranges::all_of(candidates, is_accessory);
  Candidates best;
  Match best_match = Match::StartOfWord;
  for (const Candidate* candidate : candidates) {
    const Match found = match(*candidate, variant);
    if (found > best_match || (found > Match::OwnVariant && is_accessory(candidate) && !accessories_count))
      continue;
    if (found < best_match) best.clear();
    best_match = found;
    best.push_back(candidate);
  }
  return best;
}

size_t depth(const Candidate& candidate) { return std::ranges::count(candidate.folder, '/'); }

/// Nearest the top of the folder, then by precedence; accessories last.
auto rank(const Candidate* candidate) {
  return std::tuple(is_accessory(candidate), depth(*candidate), candidate->precedence);
}

/// Whether `other` may as well be the model that is meant as `best`, which ranks no lower.
bool is_rival(const Candidate& best, const Candidate& other) {
  if (rank(&other) == rank(&best)) return true;
  if (other.folder == best.folder || other.precedence >= Precedence::GgufAccessory) return false;
  if (depth(other) == depth(best)) return true;
  // A quantization that is split into shards often has a folder of its name:
  // `Q8_0/m-Q8_0-00001-of-00002.gguf`.
  const std::string_view folder = std::string_view(other.folder).substr(0, other.folder.size() - 1);
  return best.precedence == Precedence::Gguf && other.precedence == Precedence::Gguf &&
         other.stem.contains(file_name(folder));
}

/// `unet` names `unet/model.safetensors` more exactly than `unet/model.fp16.safetensors`.
void drop_tagged_copies(Candidates& candidates) {
  const Candidate* plain =
      *std::ranges::min_element(candidates, {}, [](const Candidate* c) { return c->stem.size(); });
  const std::string start = plain->stem + ".";
  std::erase_if(candidates, [&](const Candidate* other) {
    return other->folder == plain->folder && other->precedence == Precedence::Safetensors &&
           other->stem.starts_with(start);
  });
}

/// Null if several have an equal claim.
const Candidate* outstanding(const Candidates& candidates) {
  const Candidate* best = *std::ranges::min_element(candidates, {}, rank);
  const auto rivals = [best](const Candidate* other) { return other != best && is_rival(*best, *other); };
  return std::ranges::any_of(candidates, rivals) ? nullptr : best;
}

/// Where no name is a model's, the content decides what a file is, if it is the only one that is not JSON,
/// or the only such at the top.
Result<std::string> only_other_file(std::span<const std::string> listing) {
  std::vector<std::string_view> others;
  for (const std::string& path : listing) {
    if (!is_hidden(path) && !to_lower(path).ends_with(".json")) others.push_back(path);
  }
  if (others.size() == 1) return std::string(others[0]);
  for (const std::string& path : listing) {
    if (const char* format = foreign_format(file_name(path))) {
      return fail(ErrorCode::NotAModel, {"There is no .gguf, .safetensors or manifest.json among the files. ",
                                         Quoted{path}, " is ", format});
    }
  }
  std::erase_if(others, [](std::string_view path) { return path.contains('/'); });
  if (others.size() == 1) return std::string(others[0]);
  return fail(
      ErrorCode::NotAModel,
      {"There is no .gguf, .safetensors or manifest.json among the files. Pass the model's own folder."});
}

/// Adds the candidates to `choices`, and names them for a message.
std::string offer(const Candidates& candidates, std::vector<ModelChoice>& choices) {
  constexpr size_t kMostNamed = 40;
  std::vector<std::string> paths;
  std::vector<std::string> variants;
  for (const Candidate* candidate : candidates) {
    choices.push_back(*candidate);
    paths.push_back(candidate->path);
    variants.push_back(candidate->variant);
  }
  return concat(
      {quoted_list(paths, 4), ". Pass one of these as `variant`: ", quoted_list(variants, kMostNamed), "."});
}

}  // namespace

Result<std::string> choose_model(std::span<const std::string> listing, std::string_view variant,
                                 std::vector<ModelChoice>& choices) {
  const std::vector<Candidate> found = find_candidates(listing);
  // Any file may be named by its path, unless that is what a model is called.
  if (!variant.empty() && std::ranges::contains(listing, variant) &&
      !std::ranges::contains(found, variant, &Candidate::variant))
    return std::string(variant);
  if (found.empty()) return only_other_file(listing);
  Candidates all;
  for (const Candidate& candidate : found) all.push_back(&candidate);
  Candidates matches = variant.empty() ? all : best_matches(all, variant);
  if (matches.empty()) {
    return fail(ErrorCode::NotFound,
                {"No model has ", Quoted{variant}, " in its name. The files hold ", offer(all, choices)});
  }
  if (!variant.empty()) drop_tagged_copies(matches);
  // Beside a Diffusers pipeline's parts there are often whole checkpoints, which have no better claim.
  const bool pipeline =
      variant.empty() && all.size() > 1 && std::ranges::contains(listing, "model_index.json");
  if (const Candidate* chosen = outstanding(matches); chosen != nullptr && !pipeline) return chosen->path;
  return fail(ErrorCode::InvalidArgument, {"The files hold more than one model",
                                           variant.empty() ? "" : concat({" named like ", Quoted{variant}}),
                                           ": ", offer(matches, choices)});
}

}  // namespace tensorferry::format
