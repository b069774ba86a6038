#include "tensor/table.h"

namespace tensorferry {
namespace {

uint32_t hash_of(std::string_view name) { return static_cast<uint32_t>(std::hash<std::string_view>()(name)); }

}  // namespace

TensorTable::TensorTable(Tensors stored)
    : stored_(std::move(stored)),
      listed_as_(stored_.size(), kItself),
      by_name_(std::bit_ceil(2 * stored_.size())) {}

size_t TensorTable::slot_of(std::string_view name, uint32_t hash) const {
  const size_t mask = by_name_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = by_name_[at];
    if (slot.after_tensor == 0 || (slot.hash == hash && stored_[slot.after_tensor - 1].name == name))
      return at;
  }
}

bool TensorTable::index_name(const Tensor& stored) {
  const uint32_t hash = hash_of(stored.name);
  Slot& slot = by_name_[slot_of(stored.name, hash)];
  if (slot.after_tensor != 0) return false;
  slot = {.hash = hash, .after_tensor = index_of(stored) + 1};
  return true;
}

const Tensor* TensorTable::find(std::string_view stem, std::string_view suffix) const {
  const std::string joined = suffix.empty() ? "" : concat({stem, suffix});
  const std::string_view name = suffix.empty() ? stem : joined;
  const Slot& slot = by_name_[slot_of(name, hash_of(name))];
  return slot.after_tensor == 0 ? nullptr : &stored_[slot.after_tensor - 1];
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
