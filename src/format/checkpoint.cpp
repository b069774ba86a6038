#include "format/checkpoint.h"

#include "core/text.h"
#include "format/schemes.h"

namespace tensorferry::format {
namespace {

using enum SettingsNeed;

/// How a writer names a weight's codes and scales: as the module's name followed by these suffixes.
struct Convention {
  std::string_view codes;
  const char* scales;
  Status (*describe)(const Group&);
  SettingsNeed need;
};

Status refuse_bitsandbytes(const Group&) {
  return fail(ErrorCode::UnsupportedDtype, {"bitsandbytes quantization is not supported"});
}

constexpr Convention kConventions[] = {
    {".weight", ".weight_scale_inv", describe_scaled, Config},
    {".weight", ".weight_scale", describe_scaled, Config},
    {".weight", ".scale_weight", describe_scaled, Config},
    {".weight", ".qscale_weight", describe_scaled, Config},
    {".weight", ".scale", describe_scaled, Config},
    {".weight", ".scales", describe_mlx, Config},
    {".weight", ".weight.scale", describe_ollama, None},
    {".weight", ".weight.absmax", refuse_bitsandbytes, None},
    {".weight", ".SCB", refuse_bitsandbytes, None},
    {".weight_packed", ".weight_scale", describe_packed, Config},
    {".qweight", ".scales", describe_gptq_or_awq, AnyFile},
    {"_blocks", "_scales", describe_gpt_oss, None},
    {".blocks", ".scales", describe_gpt_oss, None},
    // Fused experts and other parameters that are not called "weight".
    {"", "_scale_inv", describe_scaled, Config},
    {"", "_scale", describe_scaled, Config},
    {"", "_weight_scale", describe_scaled, Config},
};

struct Match {
  const Convention* convention = nullptr;
  std::string_view module;
  const Tensor* scales = nullptr;
};

bool holds_codes(const Tensor& tensor) {
  return tensor.dtype.starts_with("F8_") || is_one_of(tensor.dtype, {"I8", "U8", "I32", "U32", "F4"});
}

/// The first convention whose scales are there; failing that, without scales, the first that the name fits.
Match match_convention(const TensorTable& table, const Tensor& codes) {
  Match unscaled;
  if (!holds_codes(codes)) return unscaled;
  const std::string_view name = codes.name;
  for (const Convention& convention : kConventions) {
    if (!name.ends_with(convention.codes)) continue;
    if (convention.describe == describe_gpt_oss &&
        (codes.dtype != "U8" || codes.shape.size() < 2 || codes.shape.back() != 16))
      continue;
    if (convention.codes.empty() && (codes.shape.size() < 2 || codes.dtype.ends_with("32"))) continue;
    const std::string_view module = name.substr(0, name.size() - convention.codes.size());
    if (const Tensor* scales = table.find(module, convention.scales)) return {&convention, module, scales};
    if (unscaled.convention == nullptr && !convention.codes.empty() && codes.shape.size() >= 2)
      unscaled = {&convention, module};
  }
  return unscaled;
}

std::unique_ptr<Tensor> weight_at(const Tensor& codes, std::string_view name) {
  auto weight = std::make_unique<Tensor>();
  weight->name = name;
  weight->dtype = codes.dtype;
  weight->shape = codes.shape;
  weight->file = codes.file;
  weight->offset = codes.offset;
  weight->size = codes.size;
  return weight;
}

/// Whether the shapes say all there is to say about a weight and its scales.
bool is_self_describing(const TensorTable& table, const Tensor& codes, const Match& match) {
  if (match.scales == nullptr) return false;
  if (codes.dtype == "U8") return true;
  return match.convention->describe == describe_scaled &&
         table.find(match.module, ".weight_zero_point") == nullptr &&
         scale_block(codes.shape, match.scales->shape, {});
}

}  // namespace

SettingsNeed settings_need(const TensorTable& table) {
  SettingsNeed need = None;
  for (const auto& codes : table.all()) {
    const Match match = match_convention(table, *codes);
    if (match.convention != nullptr && !is_self_describing(table, *codes, match))
      need = std::max(need, match.convention->need);
  }
  return need;
}

Json quantization_settings(Json config) {
  const auto are_settings = [](Json value) {
    return value["bits"] || value["w_bit"] || value["quant_method"] || value["config_groups"] ||
           value["weight_block_size"];
  };
  for (const Json parent : {config, config["text_config"]}) {
    for (const char* key : {"quantization", "quantization_config", "compression_config"}) {
      if (are_settings(parent[key])) return parent[key];
    }
  }
  return are_settings(config) ? config : Json();
}

bool states_a_shape(const Tensor& tensor) {
  return tensor.name.ends_with(".weight_shape") && tensor.elements() == 2 &&
         is_one_of(tensor.dtype, {"I64", "I32", "U32"});
}

void group_checkpoint(const TensorTable& table, std::span<const Json> metadata, Json settings_root,
                      bool lone_shard) {
  const Settings settings(settings_root);
  std::unique_ptr<IndexedObject> file_metadata;
  uint32_t indexed_file = 0;
  for (const auto& codes : table.all()) {
    const auto [convention, module, scales] = match_convention(table, *codes);
    if (convention == nullptr) continue;
    // A plain `weight` of a small type is what it seems, unless the model is quantized or only part of it is
    // here.
    if (scales == nullptr && convention->codes == ".weight" && !settings.root && !lone_shard) continue;
    const std::string name = concat({module, convention->codes.contains("weight") ? ".weight" : ""});
    if (name != codes->name && table.find(name) != nullptr) continue;
    if (!file_metadata || indexed_file != codes->file)
      file_metadata = std::make_unique<IndexedObject>(metadata[codes->file]);
    indexed_file = codes->file;

    codes->logical = weight_at(*codes, name);
    Status described = fail(ErrorCode::UnsupportedDtype, {"its scales are missing. Open the whole model"});
    if (scales != nullptr) {
      codes->logical->add_companion("scales", *scales);
      described =
          convention->describe({table, settings, *file_metadata, module, *codes, *scales, *codes->logical});
    }
    if (described) {
      for (const Companion& companion : codes->logical->details().companions)
        table.find(companion.tensor)->is_companion = true;
    } else {
      codes->logical = weight_at(*codes, name);
      codes->logical->set_problem(
          {"this quantized weight cannot be decoded: ", described.error().message, "."});
    }
  }
}

void attach_gguf_scales(const TensorTable& table) {
  constexpr std::string_view kWeight = ".weight";
  for (const auto& weight : table.all()) {
    const std::string_view name = weight->name;
    if (weight->dtype != "NVFP4" || !name.ends_with(kWeight)) continue;
    const Tensor* scales = table.find(name.substr(0, name.size() - kWeight.size()), ".scale");
    if (scales == nullptr) continue;
    if (auto block = scale_block(weight->shape, scales->shape, {});
        block && is_one_of(scales->dtype, {"F32", "F16", "BF16"})) {
      weight->details().block_shape = std::move(*block);
      weight->add_companion("scales", *scales);
    } else {
      weight->set_problem(
          {Quoted{scales->name}, " is not one float, or one for each expert. Convert the model again."});
    }
  }
}

}  // namespace tensorferry::format
