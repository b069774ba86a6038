#include "tensor/table.h"

namespace tensorferry {

const Tensor* TensorTable::find(std::string_view stem, std::string_view suffix) const {
  const auto found = suffix.empty() ? by_name_.find(stem) : by_name_.find(concat({stem, suffix}));
  return found == by_name_.end() ? nullptr : &stored_[found->second];
}

std::optional<Bytes> TensorTable::content(const Tensor& stored) const {
  const auto found = contents_.find(index_of(stored));
  if (found == contents_.end()) return std::nullopt;
  return bytes_of(std::span(found->second));
}

void TensorTable::add_weight(const Tensor& codes, Tensor weight) {
  listed_as_[index_of(codes)] = static_cast<TensorIndex>(weights_.size());
  weights_.push_back(std::move(weight));
}

void TensorTable::unlist(TensorIndex companion) {
  if (listed_as_[companion] == kItself) listed_as_[companion] = kUnlisted;
}

TensorList TensorTable::finish() && {
  TensorList list{.all = std::move(stored_), .stored_count = listed_as_.size()};
  list.all.reserve(list.stored_count + weights_.size());
  for (TensorIndex stored = 0; stored < list.stored_count; ++stored) {
    const TensorIndex listed_as = listed_as_[stored];
    if (listed_as == kUnlisted) continue;
    list.listed.push_back(listed_as == kItself ? stored : static_cast<TensorIndex>(list.all.size()));
    if (listed_as != kItself) list.all.push_back(std::move(weights_[listed_as]));
  }
  return list;
}

}  // namespace tensorferry
