// A safetensors model. Its stages are in three files: safetensors_shards.cpp finds the files,
// safetensors_index.cpp compares them with the index, and quantization.cpp joins quantized weights.
#pragma once

#include "format/assembly.h"
#include "scheme/checkpoint.h"

namespace tensorferry::format {

class SafetensorsAssembly final : public Assembly {
 public:
  explicit SafetensorsAssembly(Opening& opening);

 private:
  /// A shard that the index names.
  struct IndexedShard {
    std::string_view name;
    size_t file = 0;
    size_t entries = 0;
    size_t held = 0;  ///< How many of those entries it does hold.
    std::string_view first_tensor;
  };

  // Finding the files.
  Status look_for_index();
  Status after_index_lookup();
  Status read_index();
  Status note_indexed_shard(size_t entry);
  Status request_indexed_shards();
  Status after_indexed_shards();
  Status request_in_place_of_index();
  Status request_numbered_shards(std::string_view one_of_them);
  Status after_numbered_shards();
  Status use_shards();

  // Comparing them with the index.
  Status repeated_name(const Tensor& tensor) override;
  Status drop_copies();
  Status compare_with_index();
  Status compare_entry(size_t entry);
  Status judge_index();
  [[nodiscard]] IndexedShard& indexed_shard(std::string_view name);

  // Joining quantized weights.
  void request_listed_config();
  Status request_contents();
  Status look_for_settings();
  Status join_weights();
  Status run_grouping(size_t step);

  std::vector<std::string> index_guesses_;  ///< Still to be tried, from the back.
  std::optional<size_t> index_file_;
  Json weight_map_;
  std::vector<IndexedShard> indexed_;
  std::unordered_map<std::string_view, uint32_t> indexed_by_name_;
  size_t last_indexed_ = 0;
  TensorIndex after_last_compared_ = 0;
  std::vector<size_t> shard_files_;
  ShardName series_name_;
  bool is_whole_series_ = false;  ///< The shards' own numbers show that none is missing.
  enum class Copies : uint8_t { None, Found, Dropped } copies_ = Copies::None;
  std::vector<std::string> absent_tensors_;  ///< The first few that the index names and no shard holds.
  size_t absent_count_ = 0;
  bool needs_settings_ = false;
  std::span<const char* const> settings_names_;  ///< Still to be tried.
  std::vector<size_t> settings_files_;           ///< Tried so far.
  std::unique_ptr<scheme::Grouping> grouping_;
};

}  // namespace tensorferry::format
