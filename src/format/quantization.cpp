// Reads what the recognisers of quantized checkpoints need, and hands them the table.
#include "format/safetensors_assembly.h"
#include "scheme/checkpoint.h"

namespace tensorferry::format {
namespace {

constexpr const char* kConfigName = "config.json";
constexpr uint64_t kContentBytes = 64 * 1024;

/// Why a file that may be there was not read, without a full stop.
std::string why_unread(const FileReader& file) {
  std::string_view cause = file.fault ? std::string_view(file.fault->message) : "";
  if (cause.ends_with('.')) cause.remove_suffix(1);
  return concat({Quoted{file.name()}, " cannot be read (", cause, ")"});
}

}  // namespace

/// A config.json that is known to be there is read with the shards, whether or not the tensors need it.
void SafetensorsAssembly::request_listed_config() {
  if (!opening_.config && files_.is_listed(kConfigName))
    settings_files_.push_back(files_.request(kConfigName, FileKind::Json, Tolerance::Anything));
}

Status SafetensorsAssembly::request_contents() {
  for (const Tensor& tensor : opening_.table.stored()) {
    if (tensor.size <= kContentBytes && scheme::needs_content(tensor))
      files_.request_content(shard_files_[tensor.file], tensor);
  }
  if (!opening_.config) settings_names_ = scheme::settings_files(opening_.table);
  needs_settings_ = !settings_names_.empty();
  return look_for_settings();
}

/// Tries one more file in each round, until one has settings.
Status SafetensorsAssembly::look_for_settings() {
  const bool found =
      !settings_files_.empty() && scheme::quantization_settings(files_[settings_files_.back()].json());
  while (!found && !settings_names_.empty()) {
    const char* name = settings_names_.front();
    settings_names_ = settings_names_.subspan(1);
    if (!files_.may_have(name)) continue;
    settings_files_.push_back(files_.request(name, FileKind::Json, Tolerance::Anything));
    then(&SafetensorsAssembly::look_for_settings);
    return {};
  }
  then(&SafetensorsAssembly::join_weights);
  return {};
}

Status SafetensorsAssembly::join_weights() {
  Catalog& catalog = opening_.catalog;
  const FileReader* unread = nullptr;
  Json with_settings;
  for (const size_t index : settings_files_) {
    const FileReader& file = files_[index];
    if (file.name() == kConfigName) catalog.config = file.json();
    if (scheme::quantization_settings(file.json())) with_settings = file.json();
    if (file.fault && unread == nullptr) unread = &file;
  }
  std::vector<Json> metadata;
  metadata.reserve(shard_files_.size());
  for (const size_t index : shard_files_) metadata.push_back(files_[index].json());
  scheme::CheckpointFacts facts{.metadata = std::move(metadata),
                                .config = with_settings.otherwise(catalog.config),
                                .partial = !opening_.missing.empty()};
  if (unread != nullptr && !with_settings) {
    // JSON that breaks off or goes wrong was meant to hold the settings that are needed.
    if (unread->kind == FileKind::Json && unread->fault && needs_settings_) return Failure(*unread->fault);
    facts.settings_problem = why_unread(*unread);
    warn({facts.settings_problem, ". Mend it, or pass its content as `config`."});
  }
  grouping_ = scheme::start_grouping(opening_.table, std::move(facts));
  if (grouping_) for_each(grouping_->step_count(), &SafetensorsAssembly::run_grouping);
  then(&SafetensorsAssembly::finish_with_roles);
  return {};
}

Status SafetensorsAssembly::run_grouping(size_t step) {
  grouping_->run(step);
  return {};
}

}  // namespace tensorferry::format
