#include "format/manifest.h"

#include "core/limits.h"
#include "core/text.h"
#include "dtype/dtype.h"

namespace tensorferry::format {
namespace {

constexpr size_t kPathBytes = 1024;
constexpr Words kRoles = {"embedding", "lm_head", "norm",  "matmul",    "conv", "expert",
                          "router",    "vision",  "audio", "projector", "other"};

/// Whether a field that may be left out has the one value that it can have.
bool absent_or(Json field, uint64_t expected) { return !field || field.size() == expected; }

Result<Span> read_span(Json place, const std::vector<Shard>& shards) {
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

Status read_place(Json place, const std::vector<Shard>& shards, Tensor& tensor) {
  const Json spans = place["spans"];
  const size_t count = spans.item_count();
  uint64_t total = 0;
  for (size_t i = 0; i < std::max<size_t>(count, 1); ++i) {
    TF_TRY(span, read_span(count == 0 ? place : spans.item(i), shards));
    if (i == 0) {
      tensor.file = span.file;
      tensor.offset = span.bytes.first;
    }
    if (count > 1) tensor.details().spans.push_back(span);
    total = checked_add(total, span.bytes.count).value_or(kMaxSize + 1);
  }
  tensor.size = place["size"].size();
  if (tensor.size != total)
    return damaged({"its spans hold ", total, " bytes, which is not its size"}, ErrorCode::SizeMismatch);
  return {};
}

Status read_storage(Json storage, Details& details) {
  details.packing = storage["packing"].text();
  details.scale_dtype = storage["scaleDtype"].text();
  details.block_bytes = storage["blockBytes"].size().value_or(0);
  if (const Json block_shape = storage["blockShape"]) {
    auto shape = block_shape.shape();
    if (!shape) return damaged({"storage.blockShape is not a list of whole numbers"});
    details.block_shape = std::move(*shape);
  }
  const Json companions = storage["companions"];
  for (size_t i = 0; i < companions.item_count(); ++i) {
    Companion& companion = details.companions.emplace_back();
    companion.role = companions.item(i)["role"].text();
    companion.tensor = companions.item(i)["tensorId"].text();
  }
  return {};
}

Status read_location(std::string_view name, Json location, const std::vector<Shard>& shards,
                     Tensors& tensors) {
  Tensor& tensor = add_tensor(tensors, name);
  auto shape = location["shape"].shape();
  if (!shape) return invalid_shape();
  tensor.shape = std::move(*shape);
  TF_CHECK(read_place(location, shards, tensor));

  Details& details = tensor.details();
  if (const auto role = location["role"].text(); is_one_of(role, kRoles)) details.role = role;
  if (const auto layout = location["layout"].text(); is_one_of(layout, {"row", "column"}))
    details.layout = layout;
  details.group = location["group"].text();
  details.original_shape = location["originalShape"].shape().value_or(Shape());
  TF_CHECK(read_storage(location["storage"], details));

  const Json transform = location["sourceTransform"];
  if (transform) details.source_transform = JsonWriter().copy(transform).view();
  if (const Json source = transform["scaleSource"]) {
    Tensor& scales = add_tensor(tensors, concat({name, ".scale_source"}));
    scales.dtype = "F32";
    scales.shape.push_back(row_count(tensor.shape));
    scales.is_companion = true;
    TF_CHECK(read_place(source, shards, scales));
    if (scales.size != scales.elements() * sizeof(float)) {
      return damaged({"its scaleSource does not hold one f32 for each row"}, ErrorCode::SizeMismatch);
    }
    tensor.add_companion("scales", scales);
  }

  tensor.dtype = location["dtype"].text();
  if (tensor.dtype.empty()) return damaged({"it has no dtype"});
  const Dtype* dtype = find_dtype(tensor.dtype);
  if (dtype == nullptr || dtype->kind == DtypeKind::Retired) {
    tensor.set_problem({Quoted{tensor.dtype}, " is not a type that this library knows. Convert the tensor."});
    return {};
  }
  tensor.dtype = dtype->name;
  if (is_one_of(dtype->name, {"W4A16", "W8A16"})) details.scheme = to_lower(dtype->name);
  // Blocks may be padded by row and a transform changes the size, so those are checked when a load is
  // planned.
  if (transform || dtype->block_size > 1 || dtype->byte_size(tensor.elements()) == tensor.size) return {};
  return damaged({*tensor.size, " bytes do not match shape ", shape_text(tensor.shape), " of ", dtype->name},
                 ErrorCode::SizeMismatch);
}

/// Checks every run of bytes as if it were a tensor. Tied weights may name exactly the same run.
Status check_overlaps(const Tensors& tensors) {
  Tensors runs;
  const auto add_run = [&runs](const Tensor& owner, uint32_t file, Range bytes) {
    Tensor& run = add_tensor(runs, std::string_view(owner.name).substr(0, 200));
    run.file = file;
    run.offset = bytes.first;
    run.size = bytes.count;
  };
  for (const auto& tensor : tensors) {
    const std::vector<Span>& spans = tensor->details().spans;
    if (runs.size() + spans.size() > limits::kTensors) return over_limit("spans", limits::kTensors);
    if (spans.empty()) add_run(*tensor, tensor->file, {.first = tensor->offset, .count = *tensor->size});
    for (const Span& span : spans) add_run(*tensor, span.file, span.bytes);
  }
  sort_by_position(runs);
  Tensors in_file;
  for (auto& run : runs) {
    if (!in_file.empty() && in_file.back()->file != run->file) {
      TF_CHECK(check_extents(in_file, std::nullopt));
      in_file.clear();
    }
    const bool tied =
        !in_file.empty() && in_file.back()->offset == run->offset && in_file.back()->size == run->size;
    if (!tied) in_file.push_back(std::move(run));
  }
  return check_extents(in_file, std::nullopt);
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

Status add_manifest_tensors(Json locations, const std::vector<Shard>& shards, TensorTable& table) {
  if (!locations.is_object()) return damaged({"there is no map of tensor names to locations"});
  if (locations.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
  Tensors tensors;
  for (size_t i = 0; i < locations.member_count(); ++i) {
    const auto [name, location] = locations.member(i);
    if (auto read = read_location(name, location, shards, tensors); !read)
      return in_tensor(name, read.error());
  }
  TF_CHECK(check_overlaps(tensors));
  sort_by_position(tensors);
  for (auto& tensor : tensors) TF_CHECK(table.add(std::move(tensor)));

  for (const auto& tensor : table.all()) {
    for (const Companion& companion : tensor->details().companions) {
      Tensor* found = table.find(companion.tensor);
      if (found == nullptr || found == tensor.get()) {
        return in_tensor(tensor->name, damaged({"its companion ", Quoted{companion.tensor},
                                                " is not another listed tensor"}));
      }
      found->is_companion = true;
    }
  }
  return {};
}

}  // namespace tensorferry::format
