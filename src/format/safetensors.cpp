#include "format/safetensors.h"

#include "core/limits.h"
#include "dtype/dtype.h"

namespace tensorferry::format {
namespace {

Status read_entry(Json entry, uint64_t data_start, Tensor& tensor) {
  const Json offsets = entry["data_offsets"];
  const auto begin = offsets.item(0).size();
  const auto end = offsets.item(1).size();
  tensor.dtype = entry["dtype"].text();
  if (tensor.dtype.empty() || offsets.item_count() != 2 || !begin || !end || *begin > *end ||
      !checked_add(data_start, *end)) {
    return damaged(
        {"it needs a dtype, and data_offsets with a start and an end, in that order and below 2^53"});
  }
  auto shape = entry["shape"].shape();
  if (!shape) return invalid_shape();
  tensor.shape = std::move(*shape);
  tensor.offset = data_start + *begin;
  tensor.size = *end - *begin;

  const Dtype* dtype = find_dtype(tensor.dtype);
  if (dtype == nullptr || (dtype->kind != DtypeKind::Float && dtype->kind != DtypeKind::Exact &&
                           dtype->kind != DtypeKind::RawOnly)) {
    tensor.set_problem(
        {Quoted{tensor.dtype}, " is not a safetensors type that this library knows. Convert the tensor."});
    return {};
  }
  tensor.dtype = dtype->name;
  if (dtype->byte_size(tensor.elements()) == tensor.size) return {};
  return damaged({*tensor.size, " bytes do not match shape ", shape_text(tensor.shape), " of ", dtype->name},
                 ErrorCode::SizeMismatch);
}

}  // namespace

Result<Tensors> safetensors_tensors(Json header, uint64_t data_start, std::optional<uint64_t> file_size) {
  if (!header.is_object()) return damaged({"the header is not a JSON object"});
  if (header.member_count() > limits::kTensors) return over_limit("tensors", limits::kTensors);
  Tensors tensors;
  for (size_t i = 0; i < header.member_count(); ++i) {
    const auto [name, entry] = header.member(i);
    if (name == "__metadata__") continue;
    if (auto read = read_entry(entry, data_start, add_tensor(tensors, name)); !read)
      return in_tensor(name, read.error());
  }
  sort_by_position(tensors);
  TF_CHECK(check_extents(tensors, file_size));

  // The format allows no byte outside a tensor, so that a file cannot be something else as well.
  uint64_t covered = data_start;
  for (const auto& tensor : tensors) {
    if (tensor->offset > covered) break;
    covered = std::max(covered, tensor->end());
  }
  if (covered < file_size.value_or(0) || (!tensors.empty() && covered < tensors.back()->end())) {
    return damaged({"the bytes from offset ", covered, " belong to no tensor"});
  }
  return tensors;
}

}  // namespace tensorferry::format
