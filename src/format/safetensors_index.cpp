// Compares the tensors that the shards hold with those that the index names. The shards have the last word.
#include <functional>

#include "format/checks.h"
#include "format/safetensors_assembly.h"

namespace tensorferry::format {

Status SafetensorsAssembly::repeated_name(const Tensor& tensor) {
  if (!weight_map_ || copies_ == Copies::Dropped) return Assembly::repeated_name(tensor);
  copies_ = Copies::Found;
  return {};
}

/// Where two shards hold a tensor, the index says which one counts.
Status SafetensorsAssembly::drop_copies() {
  then(&SafetensorsAssembly::compare_with_index);
  if (copies_ != Copies::Found) return {};
  copies_ = Copies::Dropped;
  const TensorTable& table = opening_.table;
  const auto first_named = [&table](std::string_view name) { return table.index_of(*table.find(name)); };
  const auto shard_of = [this](const Tensor& tensor) { return files_.name_of(shard_files_[tensor.file]); };

  // Both are kept under the first tensor of each name.
  std::vector<std::string_view> indexed_in(table.stored().size());
  std::vector<bool> is_there(table.stored().size());
  for (size_t i = 0; i < weight_map_.member_count(); ++i) {
    const auto [name, shard] = weight_map_.member(i);
    if (table.find(name) != nullptr) indexed_in[first_named(name)] = shard.text();
  }
  std::vector<TensorIndex> firsts;
  for (const Tensor& tensor : table.stored()) {
    firsts.push_back(first_named(tensor.name));
    if (indexed_in[firsts.back()] == shard_of(tensor)) is_there[firsts.back()] = true;
  }
  Tensors kept;
  for (Tensor& tensor : opening_.table.stored()) {
    const TensorIndex first = firsts[table.index_of(tensor)];
    if (!is_there[first] || indexed_in[first] == shard_of(tensor)) kept.push_back(std::move(tensor));
  }
  set_table(std::move(kept));
  return {};
}

Status SafetensorsAssembly::compare_with_index() {
  for_each(weight_map_.member_count(), &SafetensorsAssembly::compare_entry);
  then(&SafetensorsAssembly::judge_index);
  return {};
}

Status SafetensorsAssembly::compare_entry(size_t entry) {
  constexpr size_t kNamed = 3;
  const auto [name, shard_name] = weight_map_.member(entry);
  IndexedShard& shard = indexed_shard(shard_name.text());
  // An index mostly has the order of the shards, and a look at the next tensor costs less than a search.
  const TensorTable& table = opening_.table;
  const auto rest = table.stored().subspan(after_last_compared_);
  if (const Tensor* tensor = !rest.empty() && rest[0].name == name ? rest.data() : table.find(name)) {
    after_last_compared_ = table.index_of(*tensor) + 1;
    if (shard_files_[tensor->file] == shard.file) ++shard.held;
  } else if (files_[shard.file].present() && ++absent_count_ <= kNamed) {
    absent_tensors_.emplace_back(name);
  }
  return {};
}

Status SafetensorsAssembly::judge_index() {
  if (!weight_map_) return request_contents();
  // A shard that holds none of its tensors is another model's, unless it is the only one, or the numbers show
  // that all shards are here and the index is wrong about others too. Then it is the index that is stale.
  const auto agrees = [this](const IndexedShard& shard) {
    return shard.held == shard.entries || !files_[shard.file].present();
  };
  const auto disagreeing = std::ranges::count_if(indexed_, std::not_fn(agrees));
  const bool stale = indexed_.size() == 1 || (is_whole_series_ && disagreeing > 1);
  for (const IndexedShard& shard : indexed_) {
    if (stale || shard.held > 0 || agrees(shard)) continue;
    return in_file(shard.name,
                   in_tensor(shard.first_tensor,
                             damaged({"the index places it in this shard, which does not hold it"})));
  }
  if (absent_count_ > 0) {
    warn({Quoted{files_[*index_file_].name()}, " names ", absent_count_,
          absent_count_ == 1 ? " tensor that no shard holds: " : " tensors that no shard holds, such as ",
          quoted_list(absent_tensors_, absent_tensors_.size()), ". The model is what the shards hold."});
  }
  return request_contents();
}

}  // namespace tensorferry::format
