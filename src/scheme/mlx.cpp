// MLX: codes in U32 words, with settings for the model and for any module that differs.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

/// mlx-lm and mlx-vlm rename modules as they load them, and the settings may use the name from either side of
/// that. This is the part that they agree on.
std::string common_name(std::string_view module) {
  while (starts_with_any(module, {"language_model.", "model."})) module.remove_prefix(module.find('.') + 1);
  constexpr std::string_view kStacked = "switch_mlp.";
  std::string name(module);
  if (const size_t at = name.find(kStacked); at != std::string::npos)
    name.replace(at, kStacked.size(), "experts.");
  return name;
}

MlxMode read_mode(Json stated) {
  // One that is there but is no size must fit nothing.
  const auto size = [stated](const char* key) {
    return stated[key] ? stated[key].size().value_or(kMaxSize) : 0;
  };
  return {stated["mode"] ? stated["mode"].text() : "affine", size("bits"), size("group_size")};
}

class Mlx final : public Recogniser {
 public:
  explicit Mlx(const Checkpoint& checkpoint)
      : Recogniser(checkpoint), model_mode_(read_mode(settings.root())) {
    if (!settings["bits"]) return;
    add_overrides(settings.root());
    // The writer saves a copy under this key, for other libraries.
    if (const Json copy = checkpoint.facts.config["quantization_config"]; read_mode(copy) == model_mode_)
      add_overrides(copy);
    if (!checkpoint.facts.partial) find_stray_overrides();
  }

  bool claims(std::string_view method) const override { return method == "mlx"; }

  std::optional<Match> match(const Tensor& codes) const override {
    return has_type(codes, {"U32"}) ? match_names(codes, {{".weight", ".scales"}}) : std::nullopt;
  }

  Status describe(Draft& draft) const override {
    const Json own = override_of(draft.match.stem);
    if (own && !own.is_object() && !own.flag()) return draft.disagrees(draft.scales);
    if (!own.is_object() && model_mode_.bits == 0)
      return draft.needs_settings("the bit width and group size");
    // A module's own settings replace the model's; they are not merged.
    TF_CHECK(set_mlx_mode(draft, own.is_object() ? read_mode(own) : model_mode_, ".biases", "mlx"));
    if (!own && !stray_key_.empty()) {
      return unsupported({"the settings of ", Quoted{stray_key_},
                          " name no module, and its tensors fit them as well as the model's. Give each "
                          "module's settings under the name of its tensors"});
    }
    return draft.weight.extra().scheme == kNvfp4.scheme ? add_global(draft, own["global_scale"].flag())
                                                        : Status();
  }

 private:
  /// Under its own name, or under those of the writers that mlx-vlm converts from, with their meaning.
  static Status add_global(Draft& draft, bool required) {
    for (const auto& [suffix, packing] : {std::pair{".global_scale", "mlx"},
                                          {".weight_scale_2", "modelopt"},
                                          {".weight_global_scale", "compressed-tensors"}}) {
      const Tensor* global = draft.find(suffix);
      if (global == nullptr) continue;
      draft.weight.edit().packing = packing;
      return add_global_scale(draft, *global);
    }
    if (required) TF_CHECK(draft.require(".global_scale"));
    return {};
  }

  void add_overrides(Json stated) {
    for (size_t i = 0; i < stated.member_count(); ++i) {
      const auto [key, value] = stated.member(i);
      // A key that is exactly a module's name is no alias of another module.
      if (value.is_object() && checkpoint.table.find(key, ".weight") == nullptr)
        aliases_.emplace(common_name(key), stated.member(i));
      overrides_.emplace(key, value);
    }
  }

  [[nodiscard]] Json override_of(std::string_view module) const {
    if (const auto exact = overrides_.find(module); exact != overrides_.end()) return exact->second;
    const auto alias = aliases_.empty() ? aliases_.end() : aliases_.find(common_name(module));
    return alias == aliases_.end() ? Json() : alias->second.value;
  }

  /// Shapes give only bits times group size. If an override has the model's product and names no module, it
  /// may be meant for any weight.
  void find_stray_overrides() {
    if (aliases_.empty() || model_mode_.mode != "affine") return;
    auto unused = aliases_;
    for (const Tensor& tensor : checkpoint.table.stored()) {
      const std::string_view name = tensor.name;
      unused.erase(common_name(name.substr(0, name.rfind('.'))));
    }
    for (const auto& [name, stated] : unused) {
      const MlxMode mode = read_mode(stated.value);
      if (mode.mode == "affine" && mode != model_mode_ &&
          mode.bits * mode.group_size == model_mode_.bits * model_mode_.group_size)
        stray_key_ = stated.key;
    }
  }

  MlxMode model_mode_;
  std::unordered_map<std::string_view, Json> overrides_;
  std::unordered_map<std::string, Json::Member> aliases_;  ///< By common_name().
  std::string_view stray_key_;
};

}  // namespace

std::unique_ptr<Recogniser> mlx_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<Mlx>(checkpoint);
}

}  // namespace tensorferry::scheme
