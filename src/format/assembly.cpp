#include "format/assembly.h"

#include "core/limits.h"
#include "format/checks.h"

namespace tensorferry::format {
namespace {

constexpr uint64_t kVisitsInACall = 2048;

}  // namespace

Status Assembly::advance() {
  if (to_visit_.count == 0) return (this->*std::exchange(next_, nullptr))();
  const Range now{to_visit_.first, std::min(to_visit_.count, kVisitsInACall)};
  to_visit_ = {now.end(), to_visit_.count - now.count};
  for (size_t i = now.first; i < now.end(); ++i) TF_CHECK((this->*visit_)(i));
  return {};
}

void Assembly::request_series(const ShardName& name, FileKind kind, uint32_t first_number) {
  series_.assign(name.count + 1, {});
  // Without a listing, the names are guesses.
  const Tolerance tolerance = files_.has_listing() ? Tolerance::Absence : Tolerance::Refusal;
  for (uint32_t number = first_number; number <= name.count; ++number) {
    for (const auto& path : {std::optional(name.with_number(number)), name.unpadded(number)}) {
      if (path && files_.may_have(*path)) series_[number].push_back(files_.request(*path, kind, tolerance));
    }
  }
}

std::vector<size_t> Assembly::found_series(const ShardName& name) {
  std::vector<size_t> found;
  std::vector<bool> present;
  for (const std::vector<size_t>& guesses : series_) {
    const auto file = std::ranges::find_if(guesses, [this](size_t guess) { return files_[guess].present(); });
    present.push_back(file != guesses.end());
    if (present.back()) found.push_back(*file);
  }
  opening_.missing.clear();
  for (const uint32_t number : missing_numbers(present)) opening_.missing.push_back(name.with_number(number));
  return found;
}

Status Assembly::require_whole() const {
  const std::vector<std::string>& missing = opening_.missing;
  if (missing.empty() || opening_.partial) return {};
  Failure failure =
      fail(ErrorCode::NotFound,
           {"The model is not whole: ", quoted_list(missing, 4), missing.size() == 1 ? " is" : " are",
            " missing. Pass all of its files, their folder, or a URL that reaches them all (a signed "
            "one covers one file). `partial: true` opens what is there."});
  failure.error().file = file_name(missing[0]);
  return failure;
}

Status Assembly::collect_tensors(std::span<const size_t> shard_files) {
  size_t count = 0;
  for (const size_t index : shard_files) count += files_[index].tensors.size();
  if (count > limits::kTensors) return over_limit("tensors", limits::kTensors);
  Tensors stored;
  stored.reserve(count);
  std::vector<Shard>& shards = opening_.catalog.shards;
  for (const size_t index : shard_files) {
    FileReader& file = files_[index];
    for (Tensor& tensor : std::exchange(file.tensors, {})) {
      tensor.file = static_cast<uint32_t>(shards.size());
      stored.push_back(std::move(tensor));
    }
    shards.push_back({.path = file.path, .size = file.size, .file = index});
  }
  set_table(std::move(stored));
  return {};
}

void Assembly::set_table(Tensors stored) {
  for_each(stored.size(), &Assembly::index_name);
  opening_.table = TensorTable(std::move(stored));
}

Status Assembly::index_name(size_t tensor) {
  const Tensor& added = opening_.table.stored()[tensor];
  if (opening_.table.index_name(added)) return {};
  return repeated_name(added);
}

Status Assembly::repeated_name(const Tensor& tensor) {
  const Failure failure = in_tensor(tensor.name, damaged({"two tensors have this name"}));
  const Shard& shard = opening_.catalog.shards[tensor.file];
  return shard.file ? in_file(file_name(shard.path), failure) : failure;
}

Status Assembly::finish_with_roles() {
  opening_.catalog.tensors = std::move(opening_.table).finish();
  for_each(opening_.catalog.tensors.all.size(), &Assembly::set_role);
  return {};
}

Status Assembly::set_role(size_t tensor) {
  Tensor& found = opening_.catalog.tensors.all[tensor];
  found.role = roles_.find(found.name, found.shape.size());
  return {};
}

}  // namespace tensorferry::format
