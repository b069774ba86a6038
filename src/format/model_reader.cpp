#include "format/model_reader.h"

#include <cstdlib>
#include <utility>

#include "core/limits.h"
#include "format/checkpoint.h"
#include "format/file_names.h"

namespace tensorferry::format {
namespace {

constexpr uint64_t kAllHeaderBytes = 2 * limits::kHeaderBytes;

/// Where quantization settings are kept, in the order tried. Only older GPTQ and AWQ writers use the last
/// two.
constexpr const char* kSettingsFiles[] = {"config.json", "quantize_config.json", "quant_config.json"};

Failure wrong_shard(const FileReader& shard, TextParts cause) {
  return in_file(shard.name(),
                 fail(ErrorCode::Malformed,
                      {concat(cause), ". Use the shards of one download, under their own names."}));
}

}  // namespace

Status ModelReader::start(Json request) {
  if (const Json config = request["config"]) {
    auto parsed = JsonDocument::parse(std::string(config.text()));
    if (!parsed || !(*parsed)->root().is_object()) {
      return fail(ErrorCode::InvalidArgument,
                  {"`config` must be the content of config.json, as an object or as JSON text."});
    }
    config_ = std::move(*parsed);
  }
  std::string_view path = request["entry"].text();
  from_listing_ = !request["entry"];
  if (from_listing_) {
    TF_TRY(chosen, choose_entry(request["listing"]));
    path = chosen;
  }
  files_.push_back(std::make_unique<FileReader>(std::string(path), std::nullopt, false));
  round_.push_back(0);
  next_ = &ModelReader::after_entry;
  return {};
}

Status ModelReader::supply(size_t index, Bytes bytes, SourceFacts facts) {
  FileReader& reader = file(index);
  header_bytes_ -= reader.header_bytes();
  TF_CHECK(reader.supply(bytes, facts));
  header_bytes_ += reader.header_bytes();
  if (header_bytes_ > kAllHeaderBytes)
    return over_limit("bytes in all of a model's headers", kAllHeaderBytes);
  return {};
}

Status ModelReader::advance() {
  round_.clear();
  while (round_.empty() && next_ != nullptr) {
    const Step step = std::exchange(next_, nullptr);
    if (auto status = (this->*step)(); !status) return in_file(entry().name(), status.error());
  }
  return {};
}

std::string_view ModelReader::folder() const {
  const std::string_view path = entry().path;
  return path.substr(0, from_listing_ ? path.rfind('/') + 1 : 0);
}

size_t ModelReader::request_file(std::string_view name, FileKind kind, bool optional) {
  round_.push_back(files_.size());
  files_.push_back(std::make_unique<FileReader>(concat({folder(), name}), kind, optional));
  return round_.back();
}

Status ModelReader::after_entry() {
  if (entry().kind == FileKind::Gguf) return request_gguf_shards();
  if (entry().kind == FileKind::Safetensors) {
    const auto shard = ShardName::parse(entry().name());
    if (shard && shard->count > 1)
      request_file(concat({shard->prefix, shard->extension, ".index.json"}), FileKind::Json, true);
    next_ = &ModelReader::after_index_lookup;
    return {};
  }
  const Json root = entry().json();
  if (root["weight_map"]) return request_indexed_shards(0);
  if (root["shards"]) return open_manifest();
  if (const auto reply = root["error"].otherwise(root["message"]).text(); !reply.empty()) {
    return fail(ErrorCode::NotAModel,
                {"this is not a model but a server's error: ", Quoted{reply}, ". Check the URL."});
  }
  return fail(ErrorCode::NotAModel,
              {"this JSON is neither a safetensors index nor a shard manifest. Open the weights file."});
}

Status ModelReader::request_gguf_shards() {
  next_ = &ModelReader::after_gguf_shards;
  const GgufHeader& header = entry().gguf();
  if (header.split_count <= 1) {
    shard_files_.push_back(0);
    return {};
  }
  if (header.split_count > limits::kShards) return over_limit("shards", limits::kShards);
  const auto name = ShardName::parse(entry().name());
  if (!name) {
    return fail(ErrorCode::NotFound,
                {"this is shard ", header.split_number + 1, " of ", header.split_count,
                 ", and the others cannot be found without a name like model-00001-of-00002.gguf. ",
                 "Pass all of the model's files, their folder, or a URL."});
  }
  if (name->count != header.split_count)
    return wrong_shard(entry(), {"it is one of ", header.split_count, " shards"});
  for (uint32_t number = 1; number <= name->count; ++number) {
    shard_files_.push_back(number == name->number ? 0
                                                  : request_file(name->with_number(number), FileKind::Gguf));
  }
  return {};
}

Status ModelReader::after_gguf_shards() {
  const size_t count = shard_files_.size();
  const uint64_t total = entry().gguf().split_tensors;
  for (size_t i = 0; count > 1 && i < count; ++i) {
    const FileReader& shard = file(shard_files_[i]);
    const GgufHeader& header = shard.gguf();
    if (header.split_number != i || header.split_count != count || header.split_tensors != total) {
      return wrong_shard(
          shard, {"it is shard ", header.split_number + 1, " of ", header.split_count, " for ",
                  header.split_tensors, " tensors, not shard ", i + 1, " of ", count, " for ", total});
    }
  }
  TF_CHECK(collect_tensors());
  if (count > 1 && table_.all().size() != total) {
    return wrong_shard(entry(), {"the shards hold ", table_.all().size(), " tensors, not ", total});
  }
  attach_gguf_scales(table_);
  return {};
}

Status ModelReader::after_index_lookup() {
  const Json weight_map = files_.size() > 1 ? last_file().json()["weight_map"] : Json();
  for (size_t i = 0; i < weight_map.member_count(); ++i) {
    if (weight_map.member(i).value.text() == entry().name()) return request_indexed_shards(files_.size() - 1);
  }
  // With no index, a file stands alone, unless it came with others that are numbered like it.
  next_ = &ModelReader::after_safetensors_shards;
  const auto name = from_listing_ ? ShardName::parse(entry().name()) : std::nullopt;
  if (!name) shard_files_.push_back(0);
  for (uint32_t number = 1; name && number <= name->count; ++number) {
    shard_files_.push_back(
        number == name->number ? 0 : request_file(name->with_number(number), FileKind::Safetensors));
  }
  return {};
}

Status ModelReader::request_indexed_shards(size_t index) {
  index_file_ = index;
  const Json weight_map = file(index).json()["weight_map"];
  if (weight_map.member_count() == 0) return damaged({"weight_map names no tensors"});
  if (weight_map.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
  NameIndex seen;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < weight_map.member_count(); ++i) {
    const auto [tensor, shard] = weight_map.member(i);
    if (shard.text().empty()) return in_tensor(tensor, damaged({"weight_map gives it no file name"}));
    if (seen.add(shard.text(), 0)) names.push_back(shard.text());
  }
  if (names.size() > limits::kShards) return over_limit("shards", limits::kShards);
  // By name, so that the order of the index's keys does not matter.
  std::qsort(names.data(), names.size(), sizeof(std::string_view), [](const void* a, const void* b) {
    return static_cast<const std::string_view*>(a)->compare(*static_cast<const std::string_view*>(b));
  });
  for (const std::string_view name : names) {
    shard_files_.push_back(index != 0 && name == entry().name() ? 0
                                                                : request_file(name, FileKind::Safetensors));
  }
  next_ = &ModelReader::after_safetensors_shards;
  return {};
}

Status ModelReader::collect_tensors() {
  for (size_t i = 0; i < shard_files_.size(); ++i) {
    FileReader& shard = file(shard_files_[i]);
    for (auto& tensor : std::exchange(shard.tensors, {})) {
      if (!tensor) continue;
      tensor->file = static_cast<uint32_t>(i);
      if (auto added = table_.add(std::move(tensor)); !added) return in_file(shard.name(), added.error());
    }
  }
  return {};
}

Status ModelReader::after_safetensors_shards() {
  const Json weight_map = index_file_ ? file(*index_file_).json()["weight_map"] : Json();
  TF_CHECK(apply_index(weight_map));
  TF_CHECK(collect_tensors());
  for (const auto& tensor : table_.all()) {
    if (!states_a_shape(*tensor)) continue;
    const size_t index = shard_files_[tensor->file];
    file(index).want_values(*tensor);
    if (round_.empty() || round_.back() != index) round_.push_back(index);
  }
  return after_settings();
}

Status ModelReader::apply_index(Json weight_map) {
  if (!weight_map) return {};
  NameIndex entries;
  for (size_t i = 0; i < weight_map.member_count(); ++i) entries.add(weight_map.member(i).key, i);
  std::vector<uint8_t> found(weight_map.member_count());
  for (const size_t index : shard_files_) {
    const std::string_view name = std::string_view(file(index).path).substr(folder().size());
    for (auto& tensor : file(index).tensors) {
      const auto entry = entries.find(tensor->name);
      if (!entry) continue;
      // Where two shards hold a tensor, the index says which one counts.
      if (weight_map.member(*entry).value.text() == name) {
        found[*entry] = 1;
      } else {
        tensor.reset();
      }
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    const auto [tensor, shard] = weight_map.member(i);
    if (found[i] != 0 || entries.find(tensor) != i) continue;
    return in_file(shard.text(),
                   in_tensor(tensor, damaged({"the index places it in this shard, which does not hold it"})));
  }
  return {};
}

Status ModelReader::after_settings() {
  const Json config = config_ ? config_->root() : settings_files_tried_ > 0 ? last_file().json() : Json();
  const Json settings = quantization_settings(config);
  if (!config_ && !settings) {
    const SettingsNeed need = settings_need(table_);
    const size_t files_to_try = need == SettingsNeed::AnyFile  ? std::size(kSettingsFiles)
                                : need == SettingsNeed::Config ? 1
                                                               : 0;
    if (settings_files_tried_ < files_to_try)
      request_file(kSettingsFiles[settings_files_tried_++], FileKind::Json, true);
  }
  if (round_.empty()) {
    const auto name = ShardName::parse(entry().name());
    group_checkpoint(table_, shard_metadata(), settings,
                     name && name->count > shard_files_.size() && !index_file_);
  } else {
    next_ = &ModelReader::after_settings;
  }
  return {};
}

std::vector<Json> ModelReader::shard_metadata() const {
  std::vector<Json> metadata(shard_files_.size());
  for (size_t i = 0; i < metadata.size(); ++i) metadata[i] = file(shard_files_[i]).json();
  return metadata;
}

Status ModelReader::open_manifest() {
  const Json manifest = entry().json();
  TF_TRY(shards, manifest_shards(manifest));
  manifest_shards_ = std::move(shards);
  if (const auto name = manifest["tensorsFile"].text(); !name.empty()) request_file(name, FileKind::Json);
  next_ = &ModelReader::after_manifest_tensors;
  return {};
}

Status ModelReader::after_manifest_tensors() {
  const Json locations = files_.size() > 1 ? last_file().json() : entry().json()["tensors"];
  auto added = add_manifest_tensors(locations, manifest_shards_, table_);
  if (!added) return in_file(last_file().name(), added.error());
  return {};
}

}  // namespace tensorferry::format
