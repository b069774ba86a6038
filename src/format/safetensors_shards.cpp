// Finds all the files of a safetensors model: by its index, or else by the numbers in their names.
#include "core/limits.h"
#include "format/checks.h"
#include "format/model_names.h"
#include "format/safetensors_assembly.h"

namespace tensorferry::format {

SafetensorsAssembly::SafetensorsAssembly(Opening& opening) : Assembly(opening) {
  opening.catalog.format = ModelFormat::Safetensors;
  request_listed_config();
  if (files_.entry().kind == FileKind::Json) {
    index_file_ = 0;
    then(&SafetensorsAssembly::read_index);
  } else {
    // Even `model.safetensors` may be one of several, but only a listing shows its index without a request.
    if (files_.has_listing() || is_shard_name(files_.entry().name()))
      index_guesses_ = index_names_for(files_.entry().name());
    std::ranges::reverse(index_guesses_);
    then(&SafetensorsAssembly::look_for_index);
  }
}

Status SafetensorsAssembly::look_for_index() {
  index_file_.reset();
  for (; !index_guesses_.empty() && !index_file_; index_guesses_.pop_back()) {
    if (files_.may_have(index_guesses_.back()))
      index_file_ = files_.request(index_guesses_.back(), FileKind::Json, Tolerance::Anything);
  }
  if (!index_file_) return request_numbered_shards(files_.entry().name());
  then(&SafetensorsAssembly::after_index_lookup);
  return {};
}

Status SafetensorsAssembly::after_index_lookup() {
  const Json weight_map = files_[*index_file_].json()["weight_map"];
  const std::string_view entry = files_.entry().name();
  for (size_t i = 0; i < weight_map.member_count(); ++i) {
    if (weight_map.member(i).value.text() == entry) return read_index();
  }
  return look_for_index();
}

Status SafetensorsAssembly::read_index() {
  weight_map_ = files_[*index_file_].json()["weight_map"];
  if (weight_map_.member_count() == 0) return damaged({"weight_map names no tensors"});
  if (weight_map_.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
  for_each(weight_map_.member_count(), &SafetensorsAssembly::note_indexed_shard);
  then(&SafetensorsAssembly::request_indexed_shards);
  return {};
}

SafetensorsAssembly::IndexedShard& SafetensorsAssembly::indexed_shard(std::string_view name) {
  // Neighbouring entries are mostly in one shard.
  if (last_indexed_ < indexed_.size() && indexed_[last_indexed_].name == name) return indexed_[last_indexed_];
  const auto [known, added] = indexed_by_name_.emplace(name, static_cast<uint32_t>(indexed_.size()));
  if (added) indexed_.push_back({.name = name});
  last_indexed_ = known->second;
  return indexed_[last_indexed_];
}

Status SafetensorsAssembly::note_indexed_shard(size_t entry) {
  const auto [tensor, name] = weight_map_.member(entry);
  if (name.text().empty()) return in_tensor(tensor, damaged({"weight_map gives it no file name"}));
  IndexedShard& shard = indexed_shard(name.text());
  if (shard.entries++ == 0) shard.first_tensor = tensor;
  if (indexed_.size() > limits::kShards) return over_limit("shards", limits::kShards);
  return {};
}

Status SafetensorsAssembly::request_indexed_shards() {
  const auto series = ShardName::parse(indexed_[0].name);
  // All absences are waited for where they are quick to learn or other files may stand in. An index of other
  // names fails at the first.
  const Tolerance tolerance = opening_.partial                 ? Tolerance::Refusal
                              : series || files_.has_listing() ? Tolerance::Absence
                                                               : Tolerance::Nothing;
  std::vector<std::string> names;
  names.reserve(indexed_.size());
  for (const IndexedShard& shard : indexed_) names.emplace_back(shard.name);
  // By name, so that the order of the index's keys does not matter.
  std::ranges::sort(names);
  for (const std::string& name : names) {
    shard_files_.push_back(files_.request(name, FileKind::Safetensors, tolerance));
    indexed_shard(name).file = shard_files_.back();
  }
  // An index may leave out a numbered shard.
  if (series && indexed_.size() < series->count) request_series(*series, FileKind::Safetensors, 1);
  then(&SafetensorsAssembly::after_indexed_shards);
  return {};
}

Status SafetensorsAssembly::after_indexed_shards() {
  if (const auto series = ShardName::parse(indexed_[0].name); series && indexed_.size() < series->count) {
    for (const size_t file : found_series(*series)) {
      if (!indexed_by_name_.contains(files_.name_of(file))) shard_files_.push_back(file);
    }
  }
  is_whole_series_ = ShardName::parse(indexed_[0].name) && opening_.missing.empty();
  opening_.missing.clear();
  std::erase_if(shard_files_, [this](size_t file) {
    if (!files_[file].present()) opening_.missing.emplace_back(files_.name_of(file));
    return !files_[file].present();
  });
  return opening_.missing.empty() ? use_shards() : request_in_place_of_index();
}

/// An index is often left over from before a conversion, and names files that the model no longer has.
Status SafetensorsAssembly::request_in_place_of_index() {
  const std::string stem = model_stem(files_[*index_file_].name());
  std::vector<std::string_view> others;
  for (const std::string& path : files_.listing()) {
    const std::string_view name = file_name(path);
    if (folder_of(path) == files_.folder() && name.ends_with(".safetensors") &&
        !indexed_by_name_.contains(name))
      others.push_back(name);
  }
  const std::string_view stand_in = whole_model_among(others, stem, /*any_name=*/shard_files_.empty());
  if (!stand_in.empty()) return request_numbered_shards(stand_in);
  if (files_.has_listing() || !shard_files_.empty()) return use_shards();
  return request_numbered_shards(concat({stem, ".safetensors"}));
}

Status SafetensorsAssembly::request_numbered_shards(std::string_view one_of_them) {
  const size_t file = files_.request(one_of_them, FileKind::Safetensors,
                                     files_.has_listing() ? Tolerance::Nothing : Tolerance::Refusal);
  shard_files_ = {file};
  if (const auto name = ShardName::parse(files_.name_of(file))) {
    series_name_ = *name;
    // Nobody looks for a shard 0 beside `00001-of-00001`, unless a listing shows one.
    const bool from_one = !is_shard_name(one_of_them) && !files_.has_listing();
    request_series(*name, FileKind::Safetensors, from_one ? 1 : 0);
  }
  then(&SafetensorsAssembly::after_numbered_shards);
  return {};
}

Status SafetensorsAssembly::after_numbered_shards() {
  if (!files_[shard_files_[0]].present()) {
    shard_files_.clear();
    return use_shards();
  }
  if (index_file_) {
    warn({Quoted{files_[*index_file_].name()}, " names files that are not there, such as ",
          Quoted{opening_.missing[0]}, ". It is ignored, and ", Quoted{files_.name_of(shard_files_[0])},
          " is read."});
  }
  index_file_.reset();
  weight_map_ = {};
  opening_.missing.clear();
  if (series_name_.count > 0) shard_files_ = found_series(series_name_);
  return use_shards();
}

Status SafetensorsAssembly::use_shards() {
  // With no shard at all, there is no part to open either.
  opening_.partial &= !shard_files_.empty();
  TF_CHECK(require_whole());
  const auto add_metadata = [this](Json object) {
    for (size_t i = 0; i < object.member_count(); ++i) opening_.catalog.metadata.push_back(object.member(i));
  };
  for (const size_t index : shard_files_) {
    const FileReader& file = files_[index];
    add_metadata(file.json());
    if (file.bytes_after_tensors == 0) continue;
    warn({Quoted{file.name()}, " has ", file.bytes_after_tensors,
          " bytes after its last tensor, which are ignored. If the weights look wrong, download it again."});
  }
  if (index_file_) add_metadata(files_[*index_file_].json()["metadata"]);
  then(&SafetensorsAssembly::drop_copies);
  return collect_tensors(shard_files_);
}

std::unique_ptr<Assembly> safetensors_assembly(Opening& opening) {
  return std::make_unique<SafetensorsAssembly>(opening);
}

}  // namespace tensorferry::format
