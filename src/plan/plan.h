// How one weight is made: what is delivered, and the bounded steps that fill it. Planning moves no data.
#pragma once

#include "codec/storage.h"
#include "plan/request.h"

namespace tensorferry {

/// One thing delivered for a weight: its values or codes, a second materialization, or a companion.
struct Form {
  [[nodiscard]] uint64_t bytes() const { return matrix.byte_size().value_or(kMaxSize); }

  PackedMatrix matrix;  ///< The type and the packing of the delivered bytes.
  Shape shape;
  bool as_stored = true;    ///< False for values that were decoded, or that were asked for in their own type.
  bool by_columns = false;  ///< The values are in the order of the transposed weight.
  uint64_t group_size = 0;  ///< For the codes of the affine form, how many share a scale.
  std::optional<CompanionRole> companion;
  uint32_t first_output = 0;
  uint32_t output_count = 0;  ///< More than 1 only under `split`.
};

/// A run of a form's rows that lies in one piece in a buffer or array.
struct Output {
  uint32_t form = 0;
  Range rows;
  Range bytes;  ///< Within the form.
};

enum class Method : uint8_t {
  Copy,       ///< Stored bytes, unchanged.
  Swap,       ///< Stored bytes, turned little-endian.
  Adopt,      ///< The caller's filled GPU buffer is the result.
  Compare,    ///< Writes nothing. Fused tensors share one copy of these bytes, so theirs must be the same.
  Byproduct,  ///< It has no steps: those of a Transcode fill its form.
  Transcode,  ///< Whole rows to the affine form. Each step writes codes, scales and biases.
  DecodeOnCpu,
  DecodeOnGpu,
};

/// Where fused tensors stand side by side, one of them has `bytes` of each line of the form.
struct Interleaving {
  uint64_t bytes = 0;  ///< 0 where they do not.
  uint64_t offset = 0;
  uint64_t line_bytes = 0;
};

/// What one stored tensor gives to one form.
struct Feed {
  [[nodiscard]] bool decodes() const { return method >= Method::Transcode; }

  uint32_t member = 0;  ///< Which of the weight's tensors.
  uint32_t form = 0;
  Method method = Method::Copy;
  PackedMatrix source;      ///< That tensor's codes, or one of its companions.
  std::vector<Range> runs;  ///< Values of the source if it decodes, and else bytes. They go end to end.
  uint64_t position = 0;    ///< The byte of the form at which the first run goes.
  Interleaving interleaving;
};

/// A piece of a feed that reads at most 2 MiB of codes and writes at most 16 MiB. Steps may run in any order.
struct Step {
  uint32_t feed = 0;
  uint32_t new_bytes = 0;  ///< Those of its needs that no other step counts.
  Range source;            ///< In the units of Feed::runs.
  uint64_t position = 0;   ///< The byte of the form at which it goes, before any interleaving.
};

/// Bytes of one output.
struct Piece {
  uint32_t output = 0;
  Range bytes;
};

/// It holds neither names nor file offsets, so tensors that are alike can share one.
struct Plan {
  /// The bytes that a step reads. Input 0 is its member's own, and input `i + 1` is companion `i`.
  [[nodiscard]] std::vector<Need> needs(const Step& step) const;
  /// Where the bytes from `bytes.first` of a form go, as far as they lie together.
  [[nodiscard]] Piece piece_at(uint32_t form, const Interleaving& interleaving, Range bytes) const;

  std::vector<Storage> members;  ///< One, unless tensors are fused.
  std::vector<Form> forms;       ///< The weight itself is the first.
  std::vector<Output> outputs;
  std::vector<Feed> feeds;
  std::vector<Step> steps;
  uint64_t fetch_bytes = 0;
  const char* kept_because = nullptr;  ///< Why a weight is not in the affine form that was asked for.
  bool is_whole = true;                ///< Nothing is left out, repeated or reordered.
};

/// Plans one weight: the selected part of one tensor, or the fusion of several whole ones.
Result<Plan> plan(const Tensors& tensors, std::span<const Request> requests, const Selection& selection,
                  const Config& config);

}  // namespace tensorferry
