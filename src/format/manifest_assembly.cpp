// A model that a shard manifest describes. No shard is opened.
#include "core/limits.h"
#include "format/assembly.h"
#include "format/checks.h"
#include "format/manifest.h"
#include "tensor/location.h"

namespace tensorferry::format {
namespace {

class ManifestAssembly final : public Assembly {
 public:
  explicit ManifestAssembly(Opening& opening) : Assembly(opening) { then(&ManifestAssembly::read_manifest); }

 private:
  Status read_manifest() {
    const Json manifest = files_.entry().json();
    Catalog& catalog = opening_.catalog;
    catalog.format = ModelFormat::Manifest;
    TF_TRY(shards, manifest_shards(manifest));
    catalog.shards = std::move(shards);
    catalog.unverifiable = why_unverifiable(manifest);
    const std::string_view layout = manifest["quantizationInfo"]["layout"].text();
    if (is_one_of(layout, {"row", "col"})) catalog.q4k_layout = layout;
    for (size_t i = 0; i < manifest.member_count(); ++i) {
      if (!is_one_of(manifest.member(i).key, {"shards", "tensors"}))
        catalog.metadata.push_back(manifest.member(i));
    }
    if (const auto name = manifest["tensorsFile"].text(); !name.empty())
      tensors_file_ = files_.request(name, FileKind::Json, Tolerance::Nothing);
    then(&ManifestAssembly::read_locations);
    return {};
  }

  Status read_locations() {
    locations_ = tensors_file_ ? files_[*tensors_file_].json() : files_.entry().json()["tensors"];
    if (!locations_.is_object()) return located(damaged({"there is no map of tensor names to locations"}));
    if (locations_.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
    stored_.reserve(locations_.member_count());
    for_each(locations_.member_count(), &ManifestAssembly::read_tensor);
    then(&ManifestAssembly::check_places);
    return {};
  }

  Status read_tensor(size_t member) {
    const auto [name, location] = locations_.member(member);
    if (const Json transform = location["sourceTransform"])
      opening_.catalog.stated_transforms.emplace(name, transform);
    const Status read = read_manifest_tensor(name, location, opening_.catalog.shards, stored_);
    return read ? read : located(in_tensor(name, read.error()));
  }

  Status check_places() {
    then(&ManifestAssembly::make_table);
    return located(check_overlaps(stored_));
  }

  Status make_table() {
    sort_by_position(stored_);
    set_table(std::move(stored_));
    then(&ManifestAssembly::link_companions);
    return {};
  }

  Status link_companions() {
    for_each(locations_.member_count(), &ManifestAssembly::link_companions_of);
    then(&ManifestAssembly::finish);
    return {};
  }

  Status link_companions_of(size_t member) {
    const auto [name, location] = locations_.member(member);
    TensorTable& table = opening_.table;
    Tensor& tensor = table.stored()[table.index_of(*table.find(name))];
    auto companions = declared_companions(location);
    if (!companions) {
      tensor.set_problem({companions.error().message}, companions.error().code);
      return {};
    }
    const std::string scale_source = concat({name, kScaleSourceSuffix});
    if (location["sourceTransform"]["scaleSource"])
      companions->push_back({.role = CompanionRole::Scales, .name = scale_source});
    for (const DeclaredCompanion& companion : *companions) {
      const Tensor* found = table.find(companion.name);
      if (found == nullptr || found == &tensor) {
        return located(in_tensor(
            name, damaged({"its companion ", Quoted{companion.name}, " is not another listed tensor"})));
      }
      // Of two in one role, the last counts.
      std::erase_if(tensor.edit().companions,
                    [&](CompanionRef earlier) { return earlier.role == companion.role; });
      tensor.add_companion(companion.role, table.index_of(*found));
      table.unlist(table.index_of(*found));
    }
    return {};
  }

  Status finish() {
    for (Shard& shard : opening_.catalog.shards) shard.path.insert(0, files_.folder());
    opening_.catalog.tensors = std::move(opening_.table).finish();
    return {};
  }

  /// Names the file that holds the locations in an error.
  [[nodiscard]] Status located(const Status& status) const {
    return status ? status : in_file(files_[tensors_file_.value_or(0)].name(), status.error());
  }

  std::optional<size_t> tensors_file_;
  Json locations_;
  Tensors stored_;
};

}  // namespace

std::unique_ptr<Assembly> manifest_assembly(Opening& opening) {
  return std::make_unique<ManifestAssembly>(opening);
}

}  // namespace tensorferry::format
