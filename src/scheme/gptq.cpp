// `qweight`, `qzeros` and `scales`: GPTQ's packing and AWQ's, as AutoGPTQ, GPTQModel, AutoAWQ and AutoRound
// write them. The tensors do not say which it is, so settings are always needed.
#include "scheme/layouts.h"

namespace tensorferry::scheme {
namespace {

enum class Packing : uint8_t {
  GptqV1,  ///< Zero points are stored one too low.
  GptqV2,
  Awq,
};

/// Reads the first of a setting's names that is there.
Json first_of(Json stated, Words keys) {
  for (const char* key : keys) {
    if (const Json value = stated[key]) return value;
  }
  return {};
}

void add_alternative(std::vector<uint64_t>& values, uint64_t value) {
  if (value != 0 && values.size() < kMostAlternatives && !std::ranges::contains(values, value))
    values.push_back(value);
}

class Gptq final : public Recogniser {
 public:
  explicit Gptq(const Checkpoint& checkpoint) : Recogniser(checkpoint) {
    add_choices(settings.root());
    // Overrides are chosen by regular expressions. None is run: the shapes tell the choices apart.
    for (const Json overrides : {settings["dynamic"], settings["extra_config"]}) {
      for (size_t i = 0; i < overrides.member_count(); ++i) add_choices(overrides.member(i).value);
    }
  }

  bool claims(std::string_view method) const override {
    return method == "gptq" || method == "awq" || is_auto_round(method);
  }

  /// AutoRound also writes other writers' layouts, so its packing is checked only where there is a `qweight`.
  Status check_settings() const override {
    return packing_ || is_auto_round(settings.method()) ? Status() : Failure(packing_.error());
  }

  std::optional<Match> match(const Tensor& codes) const override {
    return match_names(codes, {{".qweight", ".scales"}});
  }

  Status describe(Draft& draft) const override {
    if (widths_.empty())
      return draft.needs_settings("the packing of qweight (GPTQ or AWQ, and which version)");
    if (!packing_) return Failure(packing_.error());
    const bool awq = packing_ == Packing::Awq;
    TF_TRY(zeros, draft.require(".qzeros"));
    for (const Tensor* part : {&draft.codes, zeros, &draft.scales}) {
      const bool right_type = part == &draft.scales ? is_real(*part) : has_type(*part, {"I32"});
      if (!right_type || part->shape.size() != 2 || part->elements() == 0) return Draft::misfit(*part);
    }
    const uint64_t groups = draft.scales.shape[0];
    const uint64_t outputs = draft.scales.shape[1];
    TF_TRY(bits, read_width(draft, *zeros, groups, outputs));
    const Shape& words = draft.codes.shape;
    const uint64_t inputs = awq ? words[0] : words[0] * 32 / bits;
    if (words[1] != (awq ? zeros->shape[1] : outputs) || (!awq && words[0] * 32 % bits != 0))
      return draft.disagrees(draft.codes);
    if (!checked_multiply(inputs, outputs)) return Draft::misfit(draft.codes);
    TF_TRY(group_size, read_group_size(draft, inputs, groups));

    const char* packing = awq ? "awq" : packing_ == Packing::GptqV2 ? "gptq_v2" : "gptq";
    draft.set_scheme(awq         ? "AWQ"
                     : bits == 4 ? "GPTQ"
                                 : concat({"GPTQ", bits}),
                     awq ? "awq" : "gptq", packing);
    draft.weight.shape = {inputs, outputs};
    draft.weight.layout = Layout::Column;
    Details& details = draft.weight.edit();
    details.original_shape = {outputs, inputs};
    details.block_shape = {group_size, 1};
    details.symmetric = symmetric_ && !awq;
    draft.add_companion(CompanionRole::ZeroPoints, *zeros);
    if (draft.find(".g_idx") == nullptr && (!reordered_ || groups == 1)) return {};
    TF_TRY(index, draft.require(".g_idx"));
    details.groups_in_order = !reordered_ || groups == 1;
    return add_group_index(draft, *index, inputs);
  }

 private:
  static bool is_auto_round(std::string_view method) {
    return ends_with_any(method, {"auto-round", "auto_round"});
  }

  void add_choices(Json stated) {
    add_alternative(widths_, first_of(stated, {"bits", "w_bit", "wbits"}).size().value_or(0));
    const Json size = first_of(stated, {"group_size", "q_group_size"});
    add_alternative(group_sizes_, size.number() == -1 ? kMaxSize : size.size().value_or(0));
    symmetric_ &= stated["sym"].flag(true);
    reordered_ |= stated["desc_act"].flag() && !stated["static_groups"].flag();
  }

  [[nodiscard]] Result<Packing> read_packing() const {
    if (is_auto_round(settings.method())) return read_auto_round_packing();
    // The side files of both writers may leave the method out, but only AWQ's has `w_bit`.
    const std::string method = !settings.method().empty() ? settings.method()
                               : settings["w_bit"]        ? "awq"
                                                          : "gptq";
    const bool awq = method == "awq";
    const Json version = awq ? settings["version"] : Json();
    std::string format =
        to_lower(version.otherwise(first_of(settings.root(), {"checkpoint_format", "format"})).text());
    if (settings["is_marlin_format"].flag()) format = "marlin";
    if (settings["backend"].text() == "llm-awq") format = "llm-awq";
    if (awq && is_one_of(format, {"", "gemm"})) return Packing::Awq;
    // GPTQModel writes both versions, and always states which.
    if (method == "gptq" && format.empty() && !gptqmodel_version().empty() && !settings["sym"].flag())
      return unsupported({"its settings do not state the version, which is `checkpoint_format`"});
    if (method == "gptq" && is_one_of(format, {"", "gptq"})) return Packing::GptqV1;
    if (method == "gptq" && format == "gptq_v2") return Packing::GptqV2;
    return unsupported({Quoted{method}, " in the format ", Quoted{format}, " is not supported"});
  }

  [[nodiscard]] Result<Packing> read_auto_round_packing() const {
    const std::string_view format = first_of(settings.root(), {"packing_format", "backend"}).text();
    const std::string_view type = settings["data_type"] ? settings["data_type"].text() : "int";
    const std::string_view name = format.substr(format.find(':') + 1);
    if (type.starts_with("int")) {
      if (is_one_of(name, {"auto_awq", "awq"})) return Packing::Awq;
      if (is_one_of(name, {"auto_round", "gptqmodel"})) return Packing::GptqV2;
      if (is_one_of(name, {"auto_gptq", "gptq"})) return Packing::GptqV1;
      // Older releases name a kernel, which leaves the version open. Symmetric weights read the same in both.
      if (settings["sym"].flag() && contains_any(name, {"exllamav2", "triton"})) return Packing::GptqV1;
      if (settings["sym"].flag() && is_one_of(name, {"", "auto"})) return Packing::GptqV1;
    }
    return unsupported({"AutoRound's packing ", Quoted{format}, " of ", Quoted{type}, " is not supported"});
  }

  /// A row of zero points has a code for each output.
  [[nodiscard]] Result<uint64_t> read_width(const Draft& draft, const Tensor& zeros, uint64_t groups,
                                            uint64_t outputs) const {
    const uint64_t bits = zeros.shape[1] * 32 / outputs;
    if (zeros.shape[0] != groups || bits * outputs != zeros.shape[1] * 32) return Draft::misfit(zeros);
    if (!std::ranges::contains(widths_, bits)) return draft.disagrees(zeros);
    const bool awq = packing_ == Packing::Awq;
    if (bits != 4 && (awq || (bits != 2 && bits != 3 && bits != 8)))
      return unsupported({awq ? "AWQ" : "GPTQ", " with ", bits, " bits is not supported"});
    if (bits == 3 && packing_ == Packing::GptqV1 && !symmetric_ && by_early_gptqmodel_) {
      return unsupported(
          {"the 3-bit zero points of GPTQModel before version 6.1 are not supported, only symmetric ones"});
    }
    return bits;
  }

  [[nodiscard]] Result<uint64_t> read_group_size(const Draft& draft, uint64_t inputs, uint64_t groups) const {
    if (group_sizes_.empty()) return draft.needs_settings("the group size");
    uint64_t found = 0;
    for (const uint64_t stated : group_sizes_) {
      const uint64_t size = std::min(stated, inputs);
      if (divide_up(inputs, size) != groups) continue;
      if (found != 0 && found != size && draft.find(".g_idx") == nullptr)
        return unsupported(
            {"its tensors fit groups of both ", found, " and ", size, ", and it has no g_idx"});
      found = size;
    }
    if (found == 0) return draft.disagrees(draft.scales);
    return found;
  }

  /// The version of GPTQModel that signed the settings; empty if it did not.
  [[nodiscard]] std::string_view gptqmodel_version() const {
    constexpr std::string_view kName = "gptqmodel:";
    const Json writers = settings["meta"]["quantizer"];
    for (size_t i = 0; i < std::max<size_t>(writers.item_count(), 1); ++i) {
      const std::string_view writer = writers.item(i).otherwise(writers).text();
      if (writer.starts_with(kName)) return writer.substr(kName.size());
    }
    return {};
  }

  Result<Packing> packing_ = read_packing();
  /// These subtracted 4 from each 3-bit zero point, not 1, and lost the borrows between words.
  bool by_early_gptqmodel_ =
      starts_with_any(gptqmodel_version(), {"0.", "1.", "2.", "3.", "4.", "5.", "6.0"});
  // What the model's settings and any of the overrides state.
  std::vector<uint64_t> widths_;
  std::vector<uint64_t> group_sizes_;
  bool symmetric_ = settings["sym"].flag();
  bool reordered_ = false;
};

}  // namespace

std::unique_ptr<Recogniser> gptq_recogniser(const Checkpoint& checkpoint) {
  return std::make_unique<Gptq>(checkpoint);
}

}  // namespace tensorferry::scheme
