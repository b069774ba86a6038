// A GGUF model: one file, or the shards of a split one.
#include "core/limits.h"
#include "format/assembly.h"
#include "format/checks.h"

namespace tensorferry::format {
namespace {

Failure wrong_shard(const FileReader& shard, TextParts cause) {
  return in_file(shard.name(),
                 fail(ErrorCode::Malformed,
                      {concat(cause), ". Use the shards of one download, under their own names."}));
}

/// The `blockShape` of a `.scale` that is one float, or one for each expert.
std::optional<Shape> scale_block(const Tensor& weight, const Tensor& scale) {
  if (!is_one_of(scale.dtype_name(), {"F32", "F16", "BF16"})) return std::nullopt;
  if (scale.elements() == 1) return Shape();
  const Shape& shape = weight.shape;
  if (shape.size() != 3 || scale.elements() != shape[0] || weight.elements() == 0) return std::nullopt;
  return shape[1] == 1 ? Shape{shape[2]} : Shape{shape[1], shape[2]};
}

class GgufAssembly final : public Assembly {
 public:
  explicit GgufAssembly(Opening& opening) : Assembly(opening) { then(&GgufAssembly::find_shards); }

 private:
  Status find_shards() {
    const FileReader& entry = files_.entry();
    const GgufHeader& header = entry.gguf();
    if (header.split_count <= 1) return use_shards({0});
    if (header.split_count > limits::kShards) return over_limit("shards", limits::kShards);
    if (header.split_number == 0 && header.split_tensors > 0 &&
        entry.tensors.size() == header.split_tensors) {
      warn({Quoted{entry.name()}, " says that it is one of ", header.split_count,
            " shards, but it holds every tensor, as a merged file does. It is read as the whole model."});
      return use_shards({0});
    }
    const auto name = ShardName::parse(entry.name());
    if (!name) return opening_.partial ? use_shards({0}) : unnamed_shard(header);
    if (name->count != header.split_count)
      return wrong_shard(entry, {"it is one of ", header.split_count, " shards"});
    name_ = *name;
    first_number_ = name_.number == header.split_number ? 0 : 1;
    request_series(name_, FileKind::Gguf, first_number_);
    then(&GgufAssembly::check_shards);
    return {};
  }

  Failure unnamed_shard(const GgufHeader& header) {
    for (uint64_t number = 0; number < header.split_count; ++number) {
      if (number != header.split_number)
        opening_.missing.push_back(concat({"shard ", number + 1, " of ", header.split_count}));
    }
    return fail(
        ErrorCode::NotFound,
        {"this is shard ", header.split_number + 1, " of ", header.split_count,
         ", and the others cannot be found without a name like model-00001-of-00002.gguf. ",
         "Pass all of the model's files, their folder, or a URL. `partial: true` opens this shard alone."});
  }

  Status check_shards() {
    const std::vector<size_t> found = found_series(name_);
    const uint64_t total = files_.entry().gguf().split_tensors;
    uint64_t tensors = 0;
    for (const size_t index : found) {
      const FileReader& shard = files_[index];
      const GgufHeader& header = shard.gguf();
      const uint32_t number = ShardName::parse(shard.name()).value_or(name_).number;
      if (header.split_number + first_number_ != number || header.split_count != name_.count ||
          header.split_tensors != total) {
        return wrong_shard(shard, {"it is shard ", header.split_number + 1, " of ", header.split_count,
                                   " for ", header.split_tensors, " tensors, not shard ",
                                   number + 1 - first_number_, " of ", name_.count, " for ", total});
      }
      tensors += shard.tensors.size();
    }
    if (found.empty() || (opening_.missing.empty() && tensors != total))
      return wrong_shard(files_.entry(), {"the shards hold ", tensors, " tensors, not ", total});
    TF_CHECK(require_whole());
    return use_shards(found);
  }

  Status use_shards(const std::vector<size_t>& shard_files) {
    then(&GgufAssembly::complete_tensors);
    return collect_tensors(shard_files);
  }

  Status complete_tensors() {
    const size_t first_shard = opening_.catalog.shards[0].file.value_or(0);
    for (const OriginalShape& original : files_[first_shard].gguf().original_shapes) restore_shape(original);
    for_each(opening_.table.stored().size(), &GgufAssembly::attach_scale);
    then(&GgufAssembly::finish_with_roles);
    return {};
  }

  void restore_shape(const OriginalShape& original) {
    TensorTable& table = opening_.table;
    const Tensor* found = table.find(original.tensor);
    if (found == nullptr) return;
    Tensor& tensor = table.stored()[table.index_of(*found)];
    if (!original.shape.empty() && element_count(original.shape) == tensor.elements()) {
      tensor.shape = original.shape;
    } else {
      tensor.set_problem({"its comfy.gguf.orig_shape is not a shape of ", tensor.elements(),
                          " values. Convert the model again."});
    }
  }

  /// llama.cpp multiplies the product of `X.weight` by `X.scale`, which stays listed. Gemma 4's
  /// `ffn_gate_inp.scale` is not such a scale: it multiplies the router's input.
  Status attach_scale(size_t index) {
    constexpr std::string_view kWeight = ".weight";
    Tensor& weight = opening_.table.stored()[index];
    const std::string_view name = weight.name;
    if (!name.ends_with(kWeight) || name.ends_with("ffn_gate_inp.weight") || weight.has_problem()) return {};
    const Tensor* scale = opening_.table.find(name.substr(0, name.size() - kWeight.size()), ".scale");
    if (scale == nullptr) return {};
    if (auto block = scale_block(weight, *scale); block && weight.dtype->wgsl != nullptr) {
      weight.edit().block_shape = std::move(*block);
      weight.add_companion(CompanionRole::Scales, opening_.table.index_of(*scale));
    } else if (weight.dtype_name() == "NVFP4") {
      weight.set_problem(
          {Quoted{scale->name}, " is not one float, or one for each expert. Convert the model again."});
    }
    return {};
  }

  ShardName name_;
  uint32_t first_number_ = 1;  ///< In the names. `split.no` always counts from 0.
};

}  // namespace

std::unique_ptr<Assembly> gguf_assembly(Opening& opening) { return std::make_unique<GgufAssembly>(opening); }

}  // namespace tensorferry::format
