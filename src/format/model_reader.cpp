#include "format/model_reader.h"

#include "core/limits.h"
#include "format/checks.h"

namespace tensorferry::format {
namespace {

constexpr uint64_t kAllHeaderBytes = 2 * limits::kHeaderBytes;

Failure other_json(Json root) {
  if (const char* format = foreign_format(root))
    return fail(ErrorCode::NotAModel, {"this is not a model that can be read: it is ", format});
  if (const auto reply = root["error"].otherwise(root["message"]).text(); !reply.empty()) {
    return fail(ErrorCode::NotAModel,
                {"this is not a model but a server's error: ", Quoted{reply}, ". Check the URL."});
  }
  return fail(ErrorCode::NotAModel,
              {"this JSON is neither a safetensors index nor a shard manifest. Open the weights file."});
}

}  // namespace

Status ModelReader::start(OpenRequest request) {
  std::unique_ptr<JsonDocument> config;
  if (request.config) {
    auto parsed = JsonDocument::parse(std::move(*request.config));
    if (!parsed || !(*parsed)->root().is_object()) {
      return fail(ErrorCode::InvalidArgument,
                  {"`config` must be the content of config.json, as an object or as JSON text."});
    }
    config = std::move(*parsed);
  }
  if (request.entry) {
    request.listing.clear();
  } else {
    TF_TRY(chosen, choose_model(request.listing, request.variant, choices_));
    request.entry = std::move(chosen);
  }
  opening_ = std::make_unique<Opening>(ModelFiles(std::move(*request.entry), std::move(request.listing)),
                                       request.partial, std::move(config));
  catalog().folder = files().folder();
  if (opening_->config) catalog().config = opening_->config->root();
  return {};
}

Status ModelReader::count_bytes(uint64_t added) {
  header_bytes_ += added;
  if (header_bytes_ <= kAllHeaderBytes) return {};
  return over_limit("bytes in all of a model's headers", kAllHeaderBytes);
}

Status ModelReader::supply(size_t file, Bytes bytes, SourceFacts facts) {
  FileReader& reader = files()[file];
  header_bytes_ -= reader.header_bytes();
  TF_CHECK(reader.supply(bytes, facts));
  return count_bytes(reader.header_bytes());
}

bool ModelReader::supply_nothing(size_t file, bool refused, std::string message) {
  FileReader& reader = files()[file];
  if (reader.supply_nothing(refused, std::move(message))) return true;
  if (!refused && reader.expected == FileKind::Safetensors)
    opening_->missing.emplace_back(files().name_of(file));
  return false;
}

Status ModelReader::supply_content(size_t read, Bytes bytes) {
  const auto& [file, run, tensors] = files().contents[read];
  if (bytes.size() < run.count)
    return in_file(files()[file].name(), truncated(run.first + bytes.size(), run.end()));
  for (const Tensor* tensor : tensors) {
    const uint64_t size = tensor->end() - tensor->offset;
    TF_CHECK(count_bytes(size));
    opening_->table.set_content(*tensor, bytes.subspan(tensor->offset - run.first, size));
  }
  return {};
}

Status ModelReader::advance() {
  opening_->files.round.clear();
  opening_->files.contents.clear();
  const Status status = assembly_ ? assembly_->advance() : choose_assembly();
  if (!status) return in_file(files().entry().name(), status.error());
  return {};
}

Status ModelReader::choose_assembly() {
  const FileReader& entry = files().entry();
  if (entry.kind == FileKind::Gguf) {
    assembly_ = gguf_assembly(*opening_);
  } else if (entry.kind == FileKind::Safetensors || entry.json()["weight_map"]) {
    assembly_ = safetensors_assembly(*opening_);
  } else if (entry.json()["shards"]) {
    assembly_ = manifest_assembly(*opening_);
  } else {
    return other_json(entry.json());
  }
  return {};
}

std::span<const std::string> ModelReader::missing() const {
  return opening_ ? std::span(opening_->missing) : std::span<const std::string>();
}

}  // namespace tensorferry::format
