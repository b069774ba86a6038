#include "format/model_files.h"

#include <algorithm>

namespace tensorferry::format {
namespace {

/// A forward-only source holds on to everything up to the small tensors, which most writers put first.
constexpr uint64_t kStreamLookahead = 16 * kMiB;

// Small tensors share a request when they are this near, up to this length.
constexpr uint64_t kContentGap = 128 * 1024;
constexpr uint64_t kContentRun = kMiB;

}  // namespace

ModelFiles::ModelFiles(std::string entry, std::vector<std::string> listing)
    : round{0}, listing_(std::move(listing)) {
  std::ranges::sort(listing_);
  files_.push_back(std::make_unique<FileReader>(std::move(entry), std::nullopt, Tolerance::Nothing));
  by_path_.emplace(files_[0]->path, 0);
}

std::string_view ModelFiles::name_of(size_t index) const {
  return std::string_view(files_[index]->path).substr(folder().size());
}

bool ModelFiles::is_listed(std::string_view name) const {
  return std::ranges::binary_search(listing_, concat({folder(), name}));
}

size_t ModelFiles::request(std::string_view name, FileKind kind, Tolerance tolerance) {
  std::string path = concat({folder(), name});
  const auto known = by_path_.find(path);
  // A file that is asked for as two kinds is read twice, and refused as one of them.
  if (known != by_path_.end() && files_[known->second]->expected.value_or(*entry().kind) == kind)
    return known->second;
  round.push_back(files_.size());
  files_.push_back(std::make_unique<FileReader>(std::move(path), kind, tolerance));
  by_path_.emplace(last().path, static_cast<uint32_t>(round.back()));
  return round.back();
}

void ModelFiles::request_content(size_t file, const Tensor& tensor) {
  const FileReader& reader = *files_[file];
  if (tensor.size == 0 || (!reader.seekable && tensor.end() > reader.data_start + kStreamLookahead)) return;
  const Range* run = !contents.empty() && contents.back().file == file ? &contents.back().bytes : nullptr;
  // A forward-only source can give again only what it has read without a gap, so it is read in one run.
  if (run == nullptr || (reader.seekable && (tensor.offset > run->end() + kContentGap ||
                                             tensor.end() > run->first + kContentRun))) {
    contents.push_back(
        {.file = file, .bytes = {.first = reader.seekable ? tensor.offset : reader.data_start}});
  }
  ContentRead& read = contents.back();
  read.bytes.count = tensor.end() - read.bytes.first;
  read.tensors.push_back(&tensor);
}

}  // namespace tensorferry::format
