#include "format/gguf_types.h"

#include <map>

#include "format/checks.h"

namespace tensorferry::format {
namespace {

/// Ids up to BF16's were settled before forks began to number their own types from the next free one.
constexpr int kLastSettledId = 30;

/// PrismML's early files use Q2_0's id for blocks of 128 values in 34 bytes.
constexpr int kPrismId = 42;
constexpr uint64_t kPrismValues = 128;
constexpr uint64_t kPrismBytes = 34;

constexpr uint64_t kLongestBlock = 256;

bool has_reused_id(const Tensor& tensor) {
  return tensor.dtype != nullptr && tensor.dtype->ggml_id > kLastSettledId;
}

bool fills(uint64_t size, uint64_t room, uint64_t alignment) {
  return size <= room && room <= round_up(size, alignment);
}

/// Whether the room is that of whole blocks of a usual length, as that of a file cut anywhere seldom is.
bool fills_with_other_blocks(const Tensor& tensor, uint64_t room, uint64_t alignment) {
  for (uint64_t values = 32; values <= kLongestBlock && column_count(tensor.shape) % values == 0;
       values *= 2) {
    const uint64_t size = round_down(room, tensor.elements() / values);
    if (size > 0 && (size == room || round_up(size, alignment) == room)) return true;
  }
  return false;
}

bool fills_with_prism_blocks(const Tensor& tensor, uint64_t room, uint64_t alignment) {
  return tensor.dtype->ggml_id == kPrismId && column_count(tensor.shape) % kPrismValues == 0 &&
         fills(tensor.elements() / kPrismValues * kPrismBytes, room, alignment);
}

/// What the rooms of a file's tensors say about one type.
struct Evidence {
  bool fits = false;  ///< In a tensor so large that padding could not hide a byte more or less in each block.
  bool foreign = false;
  bool prism = false;
};

}  // namespace

Status set_ggml_type(Tensor& tensor, uint32_t type_id) {
  if (!element_count(tensor.shape)) return invalid_shape();
  const Dtype* dtype = find_ggml_dtype(type_id);
  if (dtype == nullptr) {
    tensor.edit().unknown_type = concat({"UNKNOWN_", type_id});
    tensor.set_problem(
        {"ggml type ", type_id,
         " is unknown: it is a fork's, or newer than this library. Use another quantization."});
    return {};
  }
  if (dtype->kind == DtypeKind::Retired) {
    tensor.edit().unknown_type = dtype->name;
    tensor.set_problem(
        {"ggml has retired type ", type_id, " (", dtype->name, "). Use another quantization."});
    return {};
  }
  tensor.dtype = dtype;
  if (column_count(tensor.shape) % dtype->block_size != 0) {
    if (has_reused_id(tensor)) return {};  // Without a size, it cannot fit its room.
    return damaged({"the rows of shape ", shape_text(tensor.shape), " are not whole ", dtype->name,
                    " blocks of ", dtype->block_size},
                   ErrorCode::SizeMismatch);
  }
  tensor.size = dtype->byte_size(tensor.elements());
  if (!tensor.size) return invalid_shape();
  return {};
}

void mark_foreign_blocks(Tensors& tensors, uint64_t alignment, std::optional<uint64_t> file_size) {
  std::map<int, Evidence> by_id;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (!has_reused_id(tensor) || tensor.size == 0) continue;
    Evidence& evidence = by_id[tensor.dtype->ggml_id];
    evidence.foreign |= !tensor.size;
    const bool last = i + 1 == tensors.size();
    const uint64_t end = last ? file_size.value_or(0) : tensors[i + 1].offset;
    if (!tensor.size || end <= tensor.offset) continue;
    const uint64_t room = end - tensor.offset;
    if (fills(*tensor.size, room, alignment)) {
      evidence.fits |= tensor.elements() >= kLongestBlock * alignment;
    } else if (fills_with_prism_blocks(tensor, room, alignment)) {
      evidence.foreign = evidence.prism = true;
    } else {
      // The end of a file may also have been cut off or added to.
      evidence.foreign |= !last || (!evidence.fits &&
                                    (room > tensor.size || fills_with_other_blocks(tensor, room, alignment)));
    }
  }
  for (Tensor& tensor : tensors) {
    if (!has_reused_id(tensor)) continue;
    const Dtype& dtype = *tensor.dtype;
    const Evidence& evidence = by_id[dtype.ggml_id];
    if (!evidence.foreign) continue;
    tensor.size.reset();
    if (evidence.prism) tensor.size = tensor.elements() / kPrismValues * kPrismBytes;
    tensor.set_problem({"this file uses type ", dtype.ggml_id, " for ",
                        evidence.prism ? "PrismML's blocks of 128 values in 34 bytes"
                                       : "a fork's blocks, as the room between its tensors shows",
                        ", not for ggml's ", dtype.name, " (", dtype.block_size, " values in ",
                        dtype.block_bytes, " bytes). Use a file made for mainline llama.cpp."});
  }
}

}  // namespace tensorferry::format
