#include "scheme/recogniser.h"

namespace tensorferry::scheme {
namespace {

std::string described(const Tensor& part) {
  return concat({Quoted{part.name}, " (", Quoted{part.dtype_name()}, " ", shape_text(part.shape), ")"});
}

}  // namespace

const Tensor* Draft::find(std::string_view suffix) const { return checkpoint.table.find(match.stem, suffix); }

Result<const Tensor*> Draft::require(std::string_view suffix) const {
  if (const Tensor* part = find(suffix)) return part;
  return unsupported({Quoted{concat({match.stem, suffix})}, " is missing. Open the whole model"});
}

Result<Bytes> Draft::content(const Tensor& part) const {
  if (!needs_content(part)) return misfit(part);
  if (const auto bytes = checkpoint.table.content(part)) return *bytes;
  return unsupported({Quoted{part.name}, " lies too far into a source that cannot seek. Pass a Blob"});
}

void Draft::set_scheme(std::string_view dtype, std::string_view scheme, std::string_view packing) {
  weight.dtype = find_dtype(dtype);
  weight.edit().scheme = scheme;
  weight.edit().packing = packing;
}

void Draft::add_companion(CompanionRole role, const Tensor& part) {
  absorb(part);
  weight.add_companion(role, parts.back());
}

void Draft::absorb(const Tensor& part) { parts.push_back(checkpoint.table.index_of(part)); }

Failure Draft::misfit(const Tensor& part) {
  return unsupported({described(part), " does not fit the weight's other tensors in any supported scheme"});
}

Failure Draft::disagrees(const Tensor& part) const {
  if (!checkpoint.settings) return misfit(part);
  return unsupported({described(part), " does not fit the settings. Check that config.json is this model's"});
}

Failure Draft::needs_settings(const char* what) const {
  if (checkpoint.settings)
    return unsupported({what,
                        " cannot be told from the tensors, and the settings do not state it. Pass settings "
                        "that do as `config`"});
  const std::string& problem = checkpoint.facts.settings_problem;
  return unsupported({what, " cannot be told from the tensors",
                      problem.empty() ? ". Put the model's config.json beside it"
                                      : concat({", and ", problem, ". Mend that file"}),
                      ", or pass it as `config`"});
}

std::optional<Match> Recogniser::match_names(const Tensor& codes,
                                             std::initializer_list<Naming> namings) const {
  const std::string_view name = codes.name;
  for (const Naming& naming : namings) {
    if (!name.ends_with(naming.codes) || (naming.codes.empty() && codes.shape.size() < 2)) continue;
    const std::string_view stem = name.substr(0, name.size() - naming.codes.size());
    if (const Tensor* scales = checkpoint.table.find(stem, naming.scales)) return Match{naming, stem, scales};
  }
  return std::nullopt;
}

}  // namespace tensorferry::scheme
