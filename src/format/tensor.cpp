#include "format/tensor.h"

#include <cstdlib>
#include <utility>

#include "core/limits.h"
#include "core/role.h"

namespace tensorferry::format {
namespace {

struct SortKey {
  uint64_t parts[4];
  Tensor* tensor;
};

int compare_keys(const void* first, const void* second) {
  const auto& a = static_cast<const SortKey*>(first)->parts;
  const auto& b = static_cast<const SortKey*>(second)->parts;
  for (size_t i = 0; i < std::size(a); ++i) {
    if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
  }
  return 0;
}

void write_storage(const Details& details, JsonWriter& out) {
  out.key("storage").begin_object();
  out.optional_text("packing", details.packing).optional_text("scaleDtype", details.scale_dtype);
  if (!details.block_shape.empty()) out.key("blockShape").sizes(details.block_shape);
  if (details.block_bytes != 0) out.key("blockBytes").size(details.block_bytes);
  out.key("companions").begin_array();
  for (const Companion& companion : details.companions) {
    out.begin_object().key("role").text(companion.role).key("tensorId").text(companion.tensor).end_object();
  }
  out.end_array().end_object();
}

void write_details(const Tensor& tensor, const Details& details, JsonWriter& out) {
  out.optional_text("scheme", details.scheme).optional_text("layout", details.layout);
  out.optional_text("group", details.group);
  if (!details.original_shape.empty()) out.key("originalShape").sizes(details.original_shape);
  if (!details.source_transform.empty()) out.key("sourceTransform").raw(details.source_transform);
  if (!details.packing.empty() || !details.companions.empty()) write_storage(details, out);
  if (!details.spans.empty()) {
    out.key("spans").begin_array();
    for (const Span& span : details.spans) {
      out.begin_object().key("shardIndex").size(span.file).key("offset").size(span.bytes.first);
      out.key("size").size(span.bytes.count).end_object();
    }
    out.end_array();
  }
  if (!details.problem.empty()) {
    out.key("problem").begin_object().key("code").text(error_code_name(ErrorCode::UnsupportedDtype));
    out.key("message").text(concat({"Tensor ", Quoted{tensor.name}, ": ", details.problem})).end_object();
  }
}

}  // namespace

Details& Tensor::details() {
  if (!extra) extra = std::make_unique<Details>();
  return *extra;
}

void Tensor::add_companion(std::string_view role, const Tensor& companion) {
  Companion& added = details().companions.emplace_back();
  added.role = role;
  added.tensor = companion.name;
}

void Tensor::set_problem(TextParts message) { details().problem = concat(message); }

Tensor& add_tensor(Tensors& tensors, std::string_view name) {
  tensors.push_back(std::make_unique<Tensor>());
  tensors.back()->name = name;
  return *tensors.back();
}

size_t NameIndex::slot_of(std::string_view name) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(name) & mask;
  while (slots_[slot].position != kFree && slots_[slot].name != name) slot = (slot + 1) & mask;
  return slot;
}

bool NameIndex::add(std::string_view name, size_t position) {
  if (2 * count_ >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::max<size_t>(4 * count_, 16)))) {
      if (slot.position != kFree) slots_[slot_of(slot.name)] = slot;
    }
  }
  Slot& slot = slots_[slot_of(name)];
  if (slot.position != kFree) return false;
  slot = {.name = name, .position = position};
  ++count_;
  return true;
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  const size_t position = slots_.empty() ? kFree : slots_[slot_of(name)].position;
  return position == kFree ? std::nullopt : std::optional(position);
}

IndexedObject::IndexedObject(Json object) : object_(object) {
  for (size_t i = 0; i < object.member_count(); ++i) members_.add(object.member(i).key, i);
}

Json IndexedObject::operator[](std::string_view key) const {
  const auto position = members_.find(key);
  return position ? object_.member(*position).value : Json();
}

Status TensorTable::add(std::unique_ptr<Tensor> tensor) {
  if (tensors_.size() >= limits::kTensors) return over_limit("tensors", limits::kTensors);
  if (!names_.add(tensor->name, tensors_.size())) {
    return in_tensor(tensor->name, damaged({"two tensors have this name"}));
  }
  tensors_.push_back(std::move(tensor));
  return {};
}

Tensor* TensorTable::find(std::string_view stem, std::string_view suffix) const {
  const auto position = suffix.empty() ? names_.find(stem) : names_.find(concat({stem, suffix}));
  return position ? tensors_[*position].get() : nullptr;
}

void sort_by_position(Tensors& tensors) {
  std::vector<SortKey> keys(tensors.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    Tensor* tensor = tensors[i].release();
    keys[i] = {.parts = {tensor->file, tensor->offset, tensor->size.value_or(1), i}, .tensor = tensor};
  }
  // qsort is a fraction of std::sort's code.
  if (!keys.empty()) std::qsort(keys.data(), keys.size(), sizeof(SortKey), compare_keys);
  for (size_t i = 0; i < keys.size(); ++i) tensors[i].reset(keys[i].tensor);
}

Status check_extents(const Tensors& tensors, std::optional<uint64_t> file_size) {
  const Tensor* previous = nullptr;
  for (const auto& tensor : tensors) {
    if (tensor->size == 0) continue;
    if (previous != nullptr && tensor->offset < previous->end()) {
      return in_tensor(tensor->name, damaged({"its bytes overlap those of ", Quoted{previous->name}}));
    }
    previous = tensor.get();
  }
  if (previous != nullptr && previous->end() > file_size.value_or(kMaxSize)) {
    return truncated(file_size.value_or(kMaxSize), previous->end());
  }
  return {};
}

Failure damaged(TextParts cause, ErrorCode code) {
  return fail(code, {concat(cause), ". The file is damaged: download or export it again."});
}

Failure truncated(uint64_t size, uint64_t needed) {
  return fail_at(
      size, ErrorCode::Truncated,
      {"the file is cut short: it has ", size, " bytes and needs at least ", needed, ". Download it again."});
}

Failure over_limit(const char* what, uint64_t limit) {
  return fail(ErrorCode::LimitExceeded,
              {"the limit of ", limit, " ", what,
               " is exceeded. No known model needs more: check that the file is intact."});
}

Failure invalid_shape() {
  return damaged(
      {"its shape is not a list of at most ", limits::kRank, " whole numbers whose product is below 2^53"});
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const uint64_t dimension : shape) text += concat({text.empty() ? "" : ", ", dimension});
  return concat({"[", text, "]"});
}

void write_tensor(const Tensor& tensor, JsonWriter& out) {
  const bool has_role = tensor.extra && !tensor.extra->role.empty();
  out.begin_object()
      .key("name")
      .text(tensor.name)
      .key("dtype")
      .text(tensor.dtype)
      .key("shape")
      .sizes(tensor.shape);
  if (tensor.size) out.key("size").size(*tensor.size);
  out.key("role").text(has_role ? std::string_view(tensor.extra->role) : infer_role(tensor.name));
  out.key("shardIndex").size(tensor.file).key("offset").size(tensor.offset);
  if (tensor.big_endian) out.key("bigEndian").flag(true);
  if (tensor.extra) write_details(tensor, *tensor.extra, out);
  out.end_object();
}

}  // namespace tensorferry::format
