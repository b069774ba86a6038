// A tensor's place in a model's files, and the checks that every container shares.
#pragma once

#include <memory>

#include "core/json.h"

namespace tensorferry::format {

struct Span {
  uint32_t file = 0;
  Range bytes;
};

struct Companion {
  std::string role;
  std::string tensor;
};

/// What few tensors have. js/location.ts gives the meaning of each field.
struct Details {
  std::string role;
  std::string scheme;
  std::string layout;
  std::string group;
  std::string packing;
  std::string scale_dtype;
  std::string source_transform;  ///< As JSON.
  Shape original_shape;
  Shape block_shape;
  uint64_t block_bytes = 0;
  std::vector<Companion> companions;
  std::vector<Span> spans;
  std::string problem;  ///< Why the tensor cannot be decoded.
  Shape values;         ///< The content of a tensor that states another's shape, once it has been read.
};

struct Tensor {
  std::string name;
  std::string dtype;
  Shape shape;
  uint32_t file = 0;
  uint64_t offset = 0;
  std::optional<uint64_t> size;
  bool big_endian = false;
  bool is_companion = false;        ///< Listed among the stored tensors only.
  std::unique_ptr<Tensor> logical;  ///< The weight whose codes these are, which is listed in their place.
  std::unique_ptr<Details> extra;

  /// `extra`, made on first use.
  Details& details();
  [[nodiscard]] uint64_t elements() const { return element_count(shape).value_or(0); }
  [[nodiscard]] uint64_t end() const { return offset + size.value_or(0); }
  void add_companion(std::string_view role, const Tensor& companion);
  void set_problem(TextParts message);
};

using Tensors = std::vector<std::unique_ptr<Tensor>>;

Tensor& add_tensor(Tensors& tensors, std::string_view name);

/// Positions by name. The names must outlive it.
class NameIndex {
 public:
  /// False if the name is taken, which leaves its position as it was.
  bool add(std::string_view name, size_t position);
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;

 private:
  static constexpr size_t kFree = SIZE_MAX;

  struct Slot {
    std::string_view name;
    size_t position = kFree;
  };

  /// The slot that has the name, or else the free one where it belongs.
  [[nodiscard]] size_t slot_of(std::string_view name) const;

  // Open addressing, at most half full: less code than std::unordered_map, and no allocation for each name.
  std::vector<Slot> slots_;
  size_t count_ = 0;
};

/// The members of a JSON object that may be too large to search one by one.
class IndexedObject {
 public:
  explicit IndexedObject(Json object = {});
  Json operator[](std::string_view key) const;

 private:
  Json object_;
  NameIndex members_;
};

/// The stored tensors of a model, whose names are unique.
class TensorTable {
 public:
  Status add(std::unique_ptr<Tensor> tensor);
  /// Null if there is no tensor named `stem` followed by `suffix`.
  [[nodiscard]] Tensor* find(std::string_view stem, std::string_view suffix = {}) const;
  [[nodiscard]] const Tensors& all() const { return tensors_; }

 private:
  Tensors tensors_;
  NameIndex names_;
};

/// Sorts by file and offset. An empty tensor comes before the one that starts where it does.
void sort_by_position(Tensors& tensors);

/// Checks that a file's sorted tensors do not overlap, and that they fit in it if its size is known.
Status check_extents(const Tensors& tensors, std::optional<uint64_t> file_size);

/// A header that breaks its format's rules, with the remedy added to the cause.
Failure damaged(TextParts cause, ErrorCode code = ErrorCode::Malformed);
Failure truncated(uint64_t size, uint64_t needed);
Failure over_limit(const char* what, uint64_t limit);
Failure invalid_shape();

/// "[2, 3]"
std::string shape_text(const Shape& shape);

/// Writes a `ModelTensor` of js/location.ts.
void write_tensor(const Tensor& tensor, JsonWriter& out);

}  // namespace tensorferry::format
