#include "scheme/settings.h"

#include "core/text.h"
#include "scheme/checkpoint.h"

namespace tensorferry::scheme {
namespace {

Block read_block(Json pair) { return {pair.item(0).size().value_or(0), pair.item(1).size().value_or(0)}; }

/// False for what writers put where a feature is not used: null, false, 0, "none" and empty values.
bool is_in_use(Json value) {
  if (value.is_object() || value.is_array()) return value.member_count() + value.item_count() > 0;
  return value.flag() || value.number().value_or(0) != 0 || !is_one_of(to_lower(value.text()), {"", "none"});
}

/// Whether compressed-tensors has multiplied every transform into the weights on both of its sides. Such a
/// model runs like any other.
bool all_folded(Json transforms) {
  const Json groups = transforms["config_groups"];
  for (size_t i = 0; i < groups.member_count(); ++i) {
    const Json uses = groups.member(i).value["apply"];
    if (uses.item_count() == 0) return false;
    for (size_t use = 0; use < uses.item_count(); ++use) {
      if (!is_one_of(uses.item(use)["location"].text(),
                     {"weight_input", "weight_output", "k_cache", "q_attn"}))
        return false;
    }
  }
  return groups.is_object();
}

/// Whether a setting that some recogniser reads has a value of the kind that it is read as.
bool has_right_kind(std::string_view key, Json value) {
  if (is_one_of(key, {"bits", "w_bit", "wbits", "num_bits", "group_size", "q_group_size"}))
    return value.size() || value.number() == -1 || value.is_array();
  if (is_one_of(key, {"sym", "symmetric", "desc_act", "static_groups", "is_marlin_format"}))
    return value.flag(true) == value.flag(false);
  if (is_one_of(key, {"quant_method", "quant_algo", "checkpoint_format", "packing_format"}))
    return !value.number() && !value.is_array() && !value.is_object();
  return true;
}

/// The first key, at any depth, that fails has_right_kind(); empty if there is none.
std::string_view first_mistyped(Json settings) {  // NOLINT(misc-no-recursion): JSON's depth is limited.
  for (size_t i = 0; i < settings.member_count(); ++i) {
    const auto [key, value] = settings.member(i);
    if (!value || key == "meta") continue;
    if (!has_right_kind(key, value)) return key;
    if (const std::string_view inner = first_mistyped(value); !inner.empty()) return inner;
  }
  return {};
}

bool has_known_key(Json settings) {
  return std::ranges::any_of(Words{"quant_method", "quant_algo", "bits", "w_bit", "wbits", "config_groups",
                                   "weight_block_size", "activation_scheme", "load_in_4bit", "load_in_8bit"},
                             [settings](const char* key) { return static_cast<bool>(settings[key]); });
}

/// Settings that name no method, and have no key of any supported writer, get a name that nothing claims.
std::string method_of(Json settings) {
  if (const Json named = settings["quant_method"].otherwise(settings["method"]))
    return to_lower(named.text());
  if (settings["quant_algo"] || settings["quantization"]["quant_algo"]) return "modelopt";
  if (settings["packing_format"]) return "auto-round";
  if (settings["load_in_4bit"].flag() || settings["load_in_8bit"].flag()) return "bitsandbytes";
  return !settings || has_known_key(settings) ? "" : "unnamed";
}

}  // namespace

Json quantization_settings(Json config) {
  for (const Json parent : {config, config["text_config"], config["llm_config"], config["language_config"]}) {
    // MLX adds `quantization`, and may leave the settings of the model that it converted.
    const Json added = parent["quantization"];
    if (has_known_key(added) || added["method"]) return added;
    for (const char* key : {"quantization_config", "compression_config"}) {
      if (parent[key].member_count() > 0) return parent[key];
    }
  }
  return has_known_key(config) ? config : Json();
}

IndexedObject::IndexedObject(Json object) {
  for (size_t i = 0; i < object.member_count(); ++i)
    members_.emplace(object.member(i).key, object.member(i).value);
}

Json IndexedObject::operator[](std::string_view key) const {
  const auto found = members_.find(key);
  return found == members_.end() ? Json() : found->second;
}

Settings::Settings(Json root)
    : root_(root),
      members_(root),
      method_(method_of(root)),
      model_block_(read_block(root["weight_block_size"])) {
  const Json groups = root["config_groups"];
  for (size_t i = 0; i < groups.member_count(); ++i) read_group(groups.member(i).value);
}

void Settings::read_group(Json stated) {
  const Json weights = stated["weights"];
  if (!weights) return;
  const Json structure = weights["block_structure"];
  const WeightGroup group{
      .format = stated["format"].text(),
      .block = structure ? read_block(structure) : Block{1, weights["group_size"].size().value_or(0)},
      .integer_bits = weights["type"].text() == "float" ? 0 : weights["num_bits"].size().value_or(8),
      .asymmetric = !weights["symmetric"].flag(true),
      .reordered = weights["actorder"].flag() || is_one_of(weights["actorder"].text(), {"group", "dynamic"})};
  const Json targets = stated["targets"];
  bool is_general = targets.item_count() == 0;
  for (size_t i = 0; i < targets.item_count(); ++i) {
    const std::string_view target = targets.item(i).text();
    named_groups_.emplace(target, group);
    is_general |= target.starts_with("re:") || !target.contains('.');
  }
  if (is_general && general_groups_.size() < kMostAlternatives &&
      !std::ranges::contains(general_groups_, group))
    general_groups_.push_back(group);
}

std::span<const WeightGroup> Settings::groups_of(std::string_view module) const {
  const auto named = named_groups_.find(module);
  return named == named_groups_.end() ? std::span(general_groups_) : std::span(&named->second, 1);
}

std::vector<Block> Settings::blocks_of(std::string_view module) const {
  std::vector<Block> blocks{model_block_};
  for (const WeightGroup& group : groups_of(module)) blocks.push_back(group.block);
  std::erase_if(blocks, [](Block block) { return block.rows == 0 || block.columns == 0; });
  return blocks;
}

Status Settings::check_kinds() const {
  const std::string_view key = first_mistyped(root_);
  if (key.empty()) return {};
  return fail(ErrorCode::UnsupportedDtype,
              {"the setting ", Quoted{key},
               " has a value of the wrong kind, such as text for a number. Mend it in config.json"});
}

Status Settings::check_plain_order() const {
  for (size_t i = 0; i < root_.member_count(); ++i) {
    const auto [key, value] = root_.member(i);
    const bool names_a_module = key.contains('.');
    if (names_a_module || !is_in_use(value)) continue;
    if (key == "sparsity_config" && value["format"].text() != "dense") {
      return fail(ErrorCode::UnsupportedDtype,
                  {"the sparse format ", Quoted{value["format"].text()}, " is not supported"});
    }
    const bool transforms = key.contains("transform") && !key.contains("transformer") && !all_folded(value);
    if (transforms || contains_any(to_lower(key), {"rotat", "hadamard", "spinquant", "quarot", "swizzl",
                                                   "shuffl", "interleav", "permut"})) {
      return fail(ErrorCode::UnsupportedDtype,
                  {"the setting ", Quoted{key}, " rotates or reorders its values, which is not supported"});
    }
  }
  return {};
}

}  // namespace tensorferry::scheme
