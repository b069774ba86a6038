#include "format/safetensors.h"

#include "core/limits.h"
#include "format/checks.h"

namespace tensorferry::format {
namespace {

/// `likely` spares a search of the type table.
Status read_entry(Json entry, uint64_t data_start, const Dtype* likely, Tensor& tensor) {
  using namespace std::string_view_literals;
  const Json offsets = entry["data_offsets"sv];
  const auto begin = offsets.item(0).size();
  const auto end = offsets.item(1).size();
  const std::string_view type = entry["dtype"sv].text();
  if (type.empty() || offsets.item_count() != 2 || !begin || !end || *begin > *end ||
      !checked_add(data_start, *end)) {
    return damaged(
        {"it needs a dtype, and data_offsets with a start and an end, in that order and below 2^53"});
  }
  auto shape = entry["shape"sv].shape();
  if (!shape) return invalid_shape();
  tensor.shape = std::move(*shape);
  tensor.offset = data_start + *begin;
  tensor.size = *end - *begin;

  const Dtype* dtype = likely != nullptr && likely->name == type ? likely : find_dtype(type);
  if (dtype == nullptr || (dtype->kind != DtypeKind::Float && dtype->kind != DtypeKind::Exact &&
                           dtype->kind != DtypeKind::RawOnly)) {
    tensor.edit().unknown_type = type;
    tensor.set_problem(
        {Quoted{type}, " is not a safetensors type that this library knows. Convert the tensor."});
    return {};
  }
  tensor.dtype = dtype;
  return check_size(tensor);
}

}  // namespace

Status read_safetensors_entries(Json header, Range members, uint64_t data_start, Tensors& tensors) {
  if (!header.is_object()) return damaged({"the header is not a JSON object"});
  if (header.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
  tensors.reserve(header.member_count());
  for (size_t i = members.first; i < members.end(); ++i) {
    const auto [name, entry] = header.member(i);
    if (name == "__metadata__") continue;
    const Dtype* previous = tensors.empty() ? nullptr : tensors.back().dtype;
    Tensor& tensor = tensors.emplace_back();
    tensor.name = name;
    if (auto read = read_entry(entry, data_start, previous, tensor); !read)
      return in_tensor(name, read.error());
  }
  return {};
}

Result<uint64_t> check_safetensors_layout(Tensors& tensors, uint64_t data_start,
                                          std::optional<uint64_t> file_size) {
  sort_by_position(tensors);
  TF_CHECK(check_extents(tensors, file_size));
  uint64_t covered = data_start;
  for (const Tensor& tensor : tensors) {
    if (tensor.offset > covered) return damaged({"the bytes from offset ", covered, " belong to no tensor"});
    covered = std::max(covered, tensor.end());
  }
  return covered;
}

}  // namespace tensorferry::format
