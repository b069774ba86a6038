// What a recogniser is, and what it has to work with. Each writer has one, in a file of its own.
#pragma once

#include "core/text.h"
#include "scheme/checkpoint.h"
#include "scheme/settings.h"

namespace tensorferry::scheme {

/// The model that is being opened.
struct Checkpoint {
  const TensorTable& table;
  const CheckpointFacts& facts;
  const Settings& settings;
};

/// How a writer names a weight's codes and scales: as one stem, followed by these suffixes.
struct Naming {
  std::string_view codes;
  const char* scales;
};

/// Codes and scales that a recogniser has found.
struct Match {
  Naming naming;
  std::string_view stem;
  const Tensor* scales = nullptr;
};

/// A weight that is being established. Its errors are clauses, which become the weight's problem.
struct Draft {
  /// The tensor named by the stem and the suffix, or null.
  [[nodiscard]] const Tensor* find(std::string_view suffix) const;
  /// The same, for one that must be there.
  [[nodiscard]] Result<const Tensor*> require(std::string_view suffix) const;
  /// The bytes of a tensor for which needs_content() is true.
  [[nodiscard]] Result<Bytes> content(const Tensor& part) const;

  void set_scheme(std::string_view dtype, std::string_view scheme, std::string_view packing);
  void add_companion(CompanionRole role, const Tensor& part);
  /// Accounts for a tensor that has been read here, and that decoding does not need.
  void absorb(const Tensor& part);

  /// For a tensor that no supported scheme would have written.
  [[nodiscard]] static Failure misfit(const Tensor& part);
  /// For a tensor that other settings would fit.
  [[nodiscard]] Failure disagrees(const Tensor& part) const;
  /// For something that only settings could say, when they do not.
  [[nodiscard]] Failure needs_settings(const char* what) const;

  const Checkpoint& checkpoint;
  const IndexedObject& metadata;  ///< Of the file that holds the codes.
  const Tensor& codes;
  const Tensor& scales;
  Match match;
  Tensor& weight;  ///< Starts with the type, shape and place of the codes, and with the scales.
  std::vector<TensorIndex> parts;  ///< The companions, and what has been absorbed.
};

/// Knows one writer's tensors and settings. One is made for each model, so it can read the settings once.
class Recogniser {
 public:
  explicit Recogniser(const Checkpoint& checkpoint) : checkpoint(checkpoint) {}
  virtual ~Recogniser() = default;

  /// Whether a `quant_method` is this writer's. If no recogniser claims it, nothing quantized is decoded.
  [[nodiscard]] virtual bool claims(std::string_view method) const = 0;
  /// For a claimed method: fails if the settings choose a variant that is not supported.
  [[nodiscard]] virtual Status check_settings() const { return {}; }
  /// Absent unless the tensor has the type and the name of this writer's codes, and its scales are there.
  [[nodiscard]] virtual std::optional<Match> match(const Tensor& codes) const = 0;
  /// Fills in the weight. A sibling that it leaves unaccounted for refuses the weight; see siblings.h.
  virtual Status describe(Draft& draft) const = 0;

 protected:
  /// The first naming that the codes follow and whose scales are there.
  [[nodiscard]] std::optional<Match> match_names(const Tensor& codes,
                                                 std::initializer_list<Naming> namings) const;

  const Checkpoint& checkpoint;
  const Settings& settings = checkpoint.settings;
};

using MakeRecogniser = std::unique_ptr<Recogniser>(const Checkpoint& checkpoint);
MakeRecogniser bitsandbytes_recogniser, compressed_tensors_recogniser, gpt_oss_recogniser, gptq_recogniser,
    mlx_recogniser, model_optimizer_recogniser, ollama_recogniser, scaled_bytes_recogniser;

inline Failure unsupported(TextParts cause) { return fail(ErrorCode::UnsupportedDtype, cause); }

inline bool has_type(const Tensor& tensor, Words names) { return is_one_of(tensor.dtype_name(), names); }
inline bool is_real(const Tensor& tensor) { return has_type(tensor, {"F16", "BF16", "F32"}); }
inline bool is_fp8(const Tensor& tensor) { return tensor.dtype_name().starts_with("F8_"); }

}  // namespace tensorferry::scheme
