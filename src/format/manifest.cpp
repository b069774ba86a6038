#include "format/manifest.h"

#include "core/limits.h"
#include "core/text.h"
#include "format/checks.h"
#include "tensor/location.h"
#include "tensor/names.h"
#include "tensor/role.h"

namespace tensorferry::format {
namespace {

constexpr size_t kPathBytes = 1024;

/// Whether a field that may be left out has the one value that it can have.
bool absent_or(Json field, uint64_t expected) { return !field || field.size() == expected; }

Result<Span> read_span(Json place, std::span<const Shard> shards) {
  const auto file = place["shardIndex"].otherwise(place["shard"]).size();
  const auto offset = place["offset"].size();
  const auto size = place["size"].size();
  if (!file || !offset || !size || *file >= shards.size()) {
    return damaged({"it needs the index of a listed shard, an offset and a size, as whole numbers"});
  }
  const Shard& shard = shards[*file];
  if (*offset + *size > shard.size) return damaged({"its bytes pass the end of ", Quoted{shard.path}});
  return Span{.file = static_cast<uint32_t>(*file), .bytes = {.first = *offset, .count = *size}};
}

Status read_place(Json place, std::span<const Shard> shards, Tensor& tensor) {
  const Json spans = place["spans"];
  const size_t count = spans.item_count();
  uint64_t total = 0;
  for (size_t i = 0; i < std::max<size_t>(count, 1); ++i) {
    TF_TRY(span, read_span(count == 0 ? place : spans.item(i), shards));
    if (i == 0) {
      tensor.file = span.file;
      tensor.offset = span.bytes.first;
    }
    if (count > 1) tensor.edit().spans.push_back(span);
    total = checked_add(total, span.bytes.count).value_or(kMaxSize + 1);
  }
  tensor.size = place["size"].size();
  if (tensor.size != total)
    return damaged({"its spans hold ", total, " bytes, which is not its size"}, ErrorCode::SizeMismatch);
  return {};
}

Status read_scale_source(Json source, const Tensor& weight, std::span<const Shard> shards, Tensor& scales) {
  scales.name = concat({weight.name, kScaleSourceSuffix});
  scales.dtype = find_dtype("F32");
  scales.shape = {row_count(weight.shape)};
  scales.role = infer_role(scales.name, 1);
  TF_CHECK(read_place(source, shards, scales));
  if (scales.size == scales.elements() * sizeof(float)) return {};
  return damaged({"its scaleSource does not hold one f32 for each row"}, ErrorCode::SizeMismatch);
}

}  // namespace

std::string why_unverifiable(Json manifest) {
  std::string_view algorithm = manifest["hashAlgorithm"].text();
  if (algorithm.empty() && manifest["shards"].item(0)["blake3"]) algorithm = "blake3";
  if (algorithm.empty() || equals_ignoring_case(algorithm, "sha256")) return {};
  return concat({"The manifest's hash algorithm is ", Quoted{algorithm},
                 ". Only sha256 can be checked: this format's blake3 is not standard BLAKE3. Load it without "
                 "verifying."});
}

Result<std::vector<Shard>> manifest_shards(Json manifest) {
  const Json entries = manifest["shards"];
  if (entries.item_count() == 0) return damaged({"the manifest lists no shards"});
  if (entries.item_count() > limits::kShards) return over_limit("shards", limits::kShards);
  const bool verifiable = why_unverifiable(manifest).empty();
  const std::string_view root = manifest["weightsRef"]["artifactRoot"].text();
  if (root.size() > kPathBytes) return over_limit("bytes in a path", kPathBytes);

  std::vector<Shard> shards(entries.item_count());
  uint64_t total = 0;
  for (size_t i = 0; i < shards.size(); ++i) {
    const Json entry = entries.item(i);
    const std::string_view name = entry["filename"].otherwise(entry["fileName"]).text();
    Shard& shard = shards[i];
    shard.path = concat({root, root.empty() ? "" : "/", name});
    shard.size = entry["size"].size();
    if (name.empty() || shard.size.value_or(0) == 0 || !checked_add(total, *shard.size)) {
      return damaged({"shard ", i, " needs a filename and a size above zero"});
    }
    if (!absent_or(entry["index"], i) || !absent_or(entry["offset"], total)) {
      return damaged({"shard ", Quoted{name}, " should have index ", i, " and offset ", total});
    }
    total += *shard.size;
    if (!verifiable || !entry["hash"]) continue;
    shard.sha256 = to_lower(entry["hash"].text());
    if (shard.sha256.size() != 64 ||
        shard.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return damaged({"the hash of shard ", Quoted{name}, " is not 64 hex digits"});
    }
  }
  if (!absent_or(manifest["totalSize"], total)) {
    return damaged({"the shards hold ", total, " bytes, which is not totalSize"}, ErrorCode::SizeMismatch);
  }
  return shards;
}

Status read_manifest_tensor(std::string_view name, Json location, std::span<const Shard> shards,
                            Tensors& tensors) {
  if (!location["shape"].shape()) return invalid_shape();
  if (location["dtype"].text().empty()) return damaged({"it has no dtype"});
  auto read = read_location(location, name);
  if (!read) return fail(ErrorCode::Malformed, {read.error().message});
  Tensor& tensor = *read;
  TF_CHECK(read_place(location, shards, tensor));
  if (!from_name<Role>(location["role"].text())) tensor.role = infer_role(name, tensor.shape.size());
  // A manifest states neither of these.
  tensor.big_endian = false;
  if (tensor.details) tensor.details->scheme.clear();
  if (is_one_of(tensor.dtype_name(), {"W4A16", "W8A16"}))
    tensor.edit().scheme = to_lower(tensor.dtype_name());

  const Json transform = location["sourceTransform"];
  // Blocks may be padded by row and a transform changes the size, so those are checked when a load is
  // planned.
  if (tensor.dtype != nullptr && tensor.dtype->block_size == 1 && !transform) TF_CHECK(check_size(tensor));
  Tensor scales;
  if (const Json source = transform["scaleSource"])
    TF_CHECK(read_scale_source(source, tensor, shards, scales));
  tensors.push_back(std::move(tensor));
  if (scales.dtype != nullptr) tensors.push_back(std::move(scales));
  return {};
}

Status check_overlaps(const Tensors& tensors) {
  std::vector<Placed> runs;
  for (TensorIndex owner = 0; owner < tensors.size(); ++owner) {
    const Tensor& tensor = tensors[owner];
    const Span whole{.file = tensor.file, .bytes = {tensor.offset, tensor.size.value_or(0)}};
    const std::vector<Span>& spans = tensor.extra().spans;
    if (runs.size() + spans.size() > limits::kTensors) return over_limit("spans", limits::kTensors);
    for (const Span& span : spans.empty() ? std::span(&whole, 1) : std::span(spans)) {
      if (span.bytes.count > 0) runs.push_back({span.file, span.bytes.first, span.bytes.end(), owner});
    }
  }
  std::ranges::sort(runs);
  for (size_t i = 1; i < runs.size(); ++i) {
    const Placed& run = runs[i];
    const Placed& previous = runs[i - 1];
    const bool tied = run.start == previous.start && run.end == previous.end;
    if (run.file == previous.file && run.start < previous.end && !tied)
      return overlapping(tensors[run.tensor], tensors[previous.tensor]);
  }
  return {};
}

}  // namespace tensorferry::format
