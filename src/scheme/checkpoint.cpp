#include "scheme/checkpoint.h"

#include <deque>
#include <unordered_set>

#include "scheme/recogniser.h"
#include "scheme/siblings.h"

namespace tensorferry::scheme {
namespace {

/// The first whose names and types match a tensor describes it.
constexpr MakeRecogniser* kRecognisers[] = {
    bitsandbytes_recogniser,
    compressed_tensors_recogniser,
    gpt_oss_recogniser,
    gptq_recogniser,
    mlx_recogniser,
    ollama_recogniser,
    model_optimizer_recogniser,
    scaled_bytes_recogniser,
};

/// A sibling's name goes on for at most this many bytes after the stem.
constexpr size_t kLongestSuffix = 96;
constexpr uint64_t kLargestContent = 4096;

/// A tensor that is, or may be, the codes of a weight.
struct Candidate {
  const Tensor* codes = nullptr;
  std::string_view stem;
  Suspicion suspicion = Suspicion::Certain;
  bool matched = false;
  Tensor weight;                   ///< As described, if it matched.
  std::vector<TensorIndex> parts;  ///< The other tensors that its recogniser accounted for.
  std::string refusal;             ///< Why it cannot be decoded, once that is known.
  const Tensor* stray = nullptr;   ///< A sibling that changes its values, or that shows it to be codes.
};

/// Some of the tensors that no recogniser accounted for, among those whose names start with one stem.
struct Siblings {
  struct Kinds {
    const Tensor* unknown = nullptr;
    const Tensor* like_scales = nullptr;
  };
  Kinds after_dot;
  Kinds after_underscore;
};

/// What the recognisers took a stored tensor for.
enum class Account : uint8_t { None, Part, Codes };

Tensor weight_at(const Tensor& codes) {
  return {.dtype = codes.dtype,
          .shape = codes.shape,
          .offset = codes.offset,
          .size = codes.size,
          .file = codes.file};
}

/// Single files for diffusion models carry their settings in the header, as text. Null if there are none.
std::unique_ptr<JsonDocument> settings_in_header(const CheckpointFacts& facts) {
  if (facts.metadata.empty()) return nullptr;
  auto parsed = JsonDocument::parse(std::string(facts.metadata[0]["quantization_config"].text()));
  return parsed && (*parsed)->root().member_count() > 0 ? std::move(*parsed) : nullptr;
}

/// Goes over the stored tensors four times: to recognise, to suspect, to find strays and to list.
class Passes final : public Grouping {
 public:
  Passes(TensorTable& table, CheckpointFacts facts)
      : table_(table), facts_(std::move(facts)), accounts_(table.stored().size()) {
    for (MakeRecogniser* make : kRecognisers) recognisers_.push_back(make(checkpoint_));
    if (const Status checked = check_settings(); !checked) model_refusal_ = checked.error().message;
  }

  [[nodiscard]] size_t step_count() const override { return 4 * accounts_.size(); }

  void run(size_t step) override {
    const size_t pass = step / accounts_.size();
    const size_t index = step % accounts_.size();
    const Tensor& tensor = table_.stored()[index];
    if (pass == 0 && may_hold_codes(tensor)) recognise(tensor);
    if (pass == 1 && accounts_[index] == Account::None) suspect(tensor);
    if (pass == 2 && accounts_[index] == Account::None) offer_as_sibling(tensor);
    if (pass == 3 && index < candidates_.size()) list(candidates_[index]);
  }

 private:
  [[nodiscard]] Status check_settings() const {
    bool claimed = settings_.method().empty();
    for (const auto& recogniser : recognisers_) {
      if (!recogniser->claims(settings_.method())) continue;
      claimed = true;
      TF_CHECK(recogniser->check_settings());
    }
    if (!claimed)
      return unsupported({"the quantization method ", Quoted{settings_.method()}, " is not supported"});
    TF_CHECK(settings_.check_kinds());
    return settings_.check_plain_order();
  }

  const IndexedObject& metadata_of(const Tensor& tensor) {
    if (indexed_file_ != tensor.file) metadata_ = IndexedObject(facts_.metadata[tensor.file]);
    indexed_file_ = tensor.file;
    return metadata_;
  }

  Candidate& add(const Tensor& codes, std::string_view stem) {
    siblings_.try_emplace(stem);
    return candidates_.emplace_back(&codes, stem);
  }

  void recognise(const Tensor& codes) {
    if (const char* method = foreign_method(table_, codes)) {
      accounts_[table_.index_of(codes)] = Account::Codes;
      add(codes, stem_of(codes)).refusal = concat({method, " is not supported"});
      return;
    }
    for (const auto& recogniser : recognisers_) {
      const auto match = recogniser->match(codes);
      if (!match) continue;
      Candidate& candidate = add(codes, match->stem);
      accounts_[table_.index_of(codes)] = Account::Codes;
      candidate.matched = true;
      candidate.weight = weight_at(codes);
      Draft draft{checkpoint_, metadata_of(codes), codes, *match->scales, *match, candidate.weight};
      draft.add_companion(CompanionRole::Scales, draft.scales);
      if (const Status described = recogniser->describe(draft); !described)
        candidate.refusal = described.error().message;
      for (const TensorIndex part : draft.parts) accounts_[part] = std::max(accounts_[part], Account::Part);
      candidate.parts = std::move(draft.parts);
      return;
    }
  }

  void suspect(const Tensor& tensor) {
    // Some methods that are not supported scale weights of ordinary floats.
    const bool unknown_method = !model_refusal_.empty();
    if (!may_hold_codes(tensor) && !(unknown_method && is_real(tensor))) return;
    Suspicion suspicion = suspicion_of(tensor, unknown_method);
    if (suspicion == Suspicion::None) return;
    if (is_real(tensor) && column_count(tensor.shape) == 1 && settings_.method() == "bitsandbytes")
      suspicion = Suspicion::Certain;
    add(tensor, stem_of(tensor)).suspicion = suspicion;
  }

  /// Notes the tensor under each stem that its name starts with.
  void offer_as_sibling(const Tensor& tensor) {
    const std::string_view name = tensor.name;
    for (size_t cut = name.size() - std::min(name.size(), kLongestSuffix); cut < name.size(); ++cut) {
      if (name[cut] != '.' && name[cut] != '_') continue;
      const auto found = siblings_.find(name.substr(0, cut));
      if (found == siblings_.end()) continue;
      Siblings::Kinds& kinds = name[cut] == '.' ? found->second.after_dot : found->second.after_underscore;
      if (!is_harmless(name.substr(cut + 1))) kinds.unknown = &tensor;
      if (looks_like_scales(name.substr(cut + 1))) kinds.like_scales = &tensor;
    }
  }

  [[nodiscard]] const Tensor* stray_of(const Candidate& candidate, const Siblings& siblings) const {
    // Scales that have scales of their own.
    for (const TensorIndex part : candidate.parts) {
      if (accounts_[part] == Account::Codes) return &table_.stored()[part];
    }
    const auto kind = candidate.matched ? &Siblings::Kinds::unknown : &Siblings::Kinds::like_scales;
    // `gate_bias` goes with a parameter called `gate`, but not with `gate.weight`.
    const bool in_module =
        std::string_view(candidate.codes->name).substr(candidate.stem.size()).starts_with('.');
    const Tensor* stray = siblings.after_dot.*kind;
    if (stray == nullptr && !in_module) stray = siblings.after_underscore.*kind;
    return stray == candidate.codes ? nullptr : stray;
  }

  /// Whether a candidate that matched no recogniser is what its type says after all.
  bool is_plain(const Candidate& candidate) {
    if (candidate.stray != nullptr || candidate.suspicion == Suspicion::Certain) return false;
    if (candidate.suspicion == Suspicion::WithScales) return true;
    return !settings_ && !facts_.partial && facts_.settings_problem.empty() &&
           !metadata_of(*candidate.codes)["quant_type"];
  }

  /// Empty for a weight that can be decoded.
  [[nodiscard]] std::string refusal_of(const Candidate& candidate) const {
    if (!model_refusal_.empty()) return model_refusal_;
    if (!candidate.refusal.empty()) return candidate.refusal;
    if (candidate.stray != nullptr) {
      return concat({candidate.matched ? "its values may depend on "
                                       : "its scales are missing, or it is quantized with ",
                     Quoted{candidate.stray->name}, " in a way that is not supported"});
    }
    if (candidate.matched) return {};
    if (const std::string& problem = facts_.settings_problem; !problem.empty()) {
      return concat({"it has no scales, and ", problem,
                     ". Mend that file, or pass `config: {}` if the model is not quantized"});
    }
    return "its scales are missing. Open the whole model";
  }

  void list(Candidate& candidate) {
    candidate.stray = stray_of(candidate, siblings_[candidate.stem]);
    if (!candidate.matched && is_plain(candidate)) return;
    const Tensor& codes = *candidate.codes;
    Tensor& weight = candidate.weight;
    if (const std::string refusal = refusal_of(candidate); refusal.empty()) {
      for (const TensorIndex part : candidate.parts) table_.unlist(part);
    } else {
      weight = weight_at(codes);
      weight.set_problem({"this quantized weight cannot be decoded: ", refusal, "."});
    }
    weight.name = weight_name(codes);
    if (weight.name != codes.name &&
        (table_.find(weight.name) != nullptr || !new_names_.insert(weight.name).second))
      weight.name = codes.name;
    table_.add_weight(codes, std::move(weight));
  }

  TensorTable& table_;
  CheckpointFacts facts_;
  std::unique_ptr<JsonDocument> in_header_ = settings_in_header(facts_);
  Settings settings_{
      quantization_settings(facts_.config).otherwise(in_header_ ? in_header_->root() : Json())};
  Checkpoint checkpoint_{table_, facts_, settings_};
  std::vector<std::unique_ptr<Recogniser>> recognisers_;
  std::string model_refusal_;  ///< Why nothing quantized in this model can be decoded; empty if it can.
  std::deque<Candidate> candidates_;
  std::unordered_map<std::string_view, Siblings> siblings_;  ///< By the stem of each candidate.
  std::vector<Account> accounts_;                            ///< For each stored tensor.
  std::unordered_set<std::string> new_names_;
  IndexedObject metadata_;
  std::optional<uint32_t> indexed_file_;
};

/// False for nearly all of a plain model, and quick about it.
bool may_be_quantized(const Tensor& tensor) {
  constexpr std::string_view kScaleOfFloats = ".weight_scale";
  return may_hold_codes(tensor) || tensor.name.ends_with(kScaleOfFloats);
}

/// Whether a tensor that may be quantized is a reason to fetch the settings.
bool hints_at_quantization(const Tensor& tensor) {
  const bool in_a_module = tensor.name.contains('.');
  return in_a_module && (suspicion_of(tensor, true) != Suspicion::None ||
                         ends_with_any(tensor.name, {".weight_scale", ".W_q", ".compressed"}));
}

}  // namespace

std::span<const char* const> settings_files(const TensorTable& table) {
  // Only writers of `qweight` keep their settings apart from config.json.
  static constexpr const char* kFiles[] = {"config.json", "quantize_config.json", "quant_config.json",
                                           "quantization_config.json"};
  size_t count = 0;
  for (const Tensor& tensor : table.stored()) {
    if (!may_be_quantized(tensor)) continue;
    if (tensor.name.ends_with(".qweight")) return kFiles;
    if (count == 1 || !hints_at_quantization(tensor)) continue;
    // ollama's settings are in the header, and its files have nothing beside them.
    if (table.find(tensor.name, ".scale") == nullptr) count = 1;
  }
  return std::span(kFiles).first(count);
}

bool needs_content(const Tensor& tensor) {
  if (tensor.dtype == nullptr || tensor.dtype->kind != DtypeKind::Exact) return false;
  const std::string_view name = tensor.name;
  if (name.ends_with(".weight_shape"))
    return tensor.elements() == 2 && has_type(tensor, {"I64", "I32", "U32"});
  if (name.ends_with(".weight_format")) return tensor.elements() == 1 && has_type(tensor, {"U8"});
  return ends_with_any(name, {".bitsandbytes__nf4", ".bitsandbytes__fp4"}) && has_type(tensor, {"U8"}) &&
         tensor.elements() > 0 && tensor.elements() <= kLargestContent;
}

std::unique_ptr<Grouping> start_grouping(TensorTable& table, CheckpointFacts facts) {
  if (std::ranges::none_of(table.stored(), may_be_quantized)) return nullptr;
  return std::make_unique<Passes>(table, std::move(facts));
}

}  // namespace tensorferry::scheme
