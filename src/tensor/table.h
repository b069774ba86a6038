// A model's tensors while it is being opened, and the list that they end as.
#pragma once

#include <unordered_map>

#include "core/bytes.h"
#include "tensor/tensor.h"

namespace tensorferry {

/// The tensors of an open model.
struct TensorList {
  Tensors all;
  size_t stored_count = 0;          ///< These come first in `all`, in file order.
  std::vector<TensorIndex> listed;  ///< What `model.tensors` holds, in file order.
};

/// Finds stored tensors by name, and collects the weights that are made of them. References to stored tensors
/// stay valid until finish().
class TensorTable {
 public:
  TensorTable() = default;
  explicit TensorTable(Tensors stored) : stored_(std::move(stored)), listed_as_(stored_.size(), kItself) {
    by_name_.reserve(stored_.size());
  }

  /// Makes a stored tensor known to find(). False if another has its name.
  bool index_name(const Tensor& stored) { return by_name_.emplace(stored.name, index_of(stored)).second; }

  [[nodiscard]] std::span<Tensor> stored() { return stored_; }
  [[nodiscard]] std::span<const Tensor> stored() const { return stored_; }
  /// Null if no stored tensor is named `stem` followed by `suffix`.
  [[nodiscard]] const Tensor* find(std::string_view stem, std::string_view suffix = {}) const;
  [[nodiscard]] TensorIndex index_of(const Tensor& stored) const {
    return static_cast<TensorIndex>(&stored - stored_.data());
  }

  /// The bytes of a small tensor that describes others. Absent unless they were read while opening.
  [[nodiscard]] std::optional<Bytes> content(const Tensor& stored) const;
  void set_content(const Tensor& stored, Bytes bytes) { contents_[index_of(stored)] = as_text(bytes); }

  /// Lists `weight` in place of the stored tensor that holds its codes.
  void add_weight(const Tensor& codes, Tensor weight);
  /// Leaves a companion among the stored tensors only. Codes that have a weight stay listed as that.
  void unlist(TensorIndex companion);

  TensorList finish() &&;

 private:
  static constexpr TensorIndex kItself = UINT32_MAX;
  static constexpr TensorIndex kUnlisted = UINT32_MAX - 1;

  Tensors stored_;
  Tensors weights_;
  std::vector<TensorIndex> listed_as_;  ///< For each stored tensor: one of the above, or a weight's position.
  std::unordered_map<std::string_view, TensorIndex> by_name_;
  std::unordered_map<TensorIndex, std::string> contents_;
};

}  // namespace tensorferry
