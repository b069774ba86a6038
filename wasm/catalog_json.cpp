#include "catalog_json.h"

#include "core/limits.h"
#include "format/checks.h"
#include "format/gguf_value.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

void write_storage(const Details& details, const Tensors& tensors, JsonWriter& out) {
  out.key("storage").begin_object().optional_text("packing", details.packing);
  if (details.scale_dtype != nullptr) out.key("scaleDtype").text(details.scale_dtype->name);
  if (!details.block_shape.empty()) out.key("blockShape").sizes(details.block_shape);
  if (details.block_bytes != 0) out.key("blockBytes").size(details.block_bytes);
  if (details.symmetric) out.key("symmetric").flag(true);
  if (details.groups_in_order) out.key("groupsInOrder").flag(true);
  if (details.nested_block_size != 0) {
    out.key("nestedBlockSize").size(details.nested_block_size);
    out.key("nestedOffset").number(details.nested_offset);
  }
  out.key("companions").begin_array();
  for (const auto& [role, tensor] : details.companions)
    out.begin_object()
        .key("role")
        .text(name_of(role))
        .key("tensorId")
        .text(tensors[tensor].name)
        .end_object();
  out.end_array().end_object();
}

void write_spans(std::span<const Span> spans, JsonWriter& out) {
  out.key("spans").begin_array();
  for (const Span& span : spans) {
    out.begin_object().key("shardIndex").size(span.file).key("offset").size(span.bytes.first);
    out.key("size").size(span.bytes.count).end_object();
  }
  out.end_array();
}

class ValueWriter final : public format::GgufValueSink {
 public:
  ValueWriter(Bytes value, JsonWriter& out) : value_(value), out_(out) {}

  void flag(bool value) override { out_.flag(value); }
  void text(Range bytes) override {
    if (bytes.count > kLongestInlineString) {
      begin_slice(bytes).end_object();
    } else {
      out_.text(as_text(value_.subspan(bytes.first, bytes.count)));
    }
  }
  void joined_texts(Range bytes) override { begin_slice(bytes).key("joined").flag(true).end_object(); }
  void numbers(const format::GgufValueType& type, Range bytes, bool scalar) override {
    begin_slice(bytes).key("array").text(concat({type.js_array, "Array"}));
    if (scalar) out_.key("scalar").flag(true);
    out_.end_object();
  }
  void begin_array() override { out_.begin_array(); }
  void end_array() override { out_.end_array(); }
  [[nodiscard]] bool full() const override { return out_.view().size() > limits::kHeaderBytes; }

 private:
  /// Longer strings are left as bytes, since the JSON writer reserves six times their length.
  static constexpr uint64_t kLongestInlineString = 1024;

  JsonWriter& begin_slice(Range bytes) {
    return out_.begin_object().key("offset").size(bytes.first).key("size").size(bytes.count);
  }

  Bytes value_;
  JsonWriter& out_;
};

}  // namespace

void write_tensor(const Tensor& tensor, const format::Catalog& catalog, JsonWriter& out) {
  out.begin_object().key("name").text(tensor.name).key("dtype").text(tensor.dtype_name());
  out.key("shape").sizes(tensor.shape);
  if (tensor.size) out.key("size").size(*tensor.size);
  out.key("role").text(name_of(tensor.role)).key("shardIndex").size(tensor.file);
  out.key("offset").size(tensor.offset);
  if (tensor.big_endian) out.key("bigEndian").flag(true);

  const Details& details = tensor.extra();
  out.optional_text("scheme", details.scheme).optional_text("layout", name_of(tensor.layout));
  out.optional_text("group", details.group);
  if (!details.original_shape.empty()) out.key("originalShape").sizes(details.original_shape);
  if (const auto stated = catalog.stated_transforms.find(tensor.name);
      stated != catalog.stated_transforms.end())
    out.key("sourceTransform").copy(stated->second);
  if (!details.packing.empty() || !details.companions.empty())
    write_storage(details, catalog.tensors.all, out);
  if (!details.spans.empty()) write_spans(details.spans, out);
  if (tensor.has_problem()) {
    const Error problem = tensor.problem();
    out.key("problem").begin_object().key("code").text(error_code_name(problem.code));
    out.key("message").text(problem.message).end_object();
  }
  out.end_object();
}

void write_metadata(const format::Catalog& catalog, JsonWriter& out) {
  out.begin_array();
  for (const auto& [key, value] : catalog.metadata) out.begin_array().text(key).copy(value).end_array();
  out.end_array();
}

void write_packed_metadata(const format::GgufHeader& header, JsonWriter& out) {
  out.begin_array();
  for (const auto& [key, type, value] : header.metadata)
    out.begin_array().text(key).size(type).size(value.first).size(value.end()).end_array();
  out.end_array();
}

Status write_gguf_value(std::span<uint8_t> value, uint32_t type, format::GgufEncoding encoding,
                        bool raw_strings, JsonWriter& out) {
  ValueWriter writer(value, out);
  if (format::decode_gguf_value(value, type, encoding, raw_strings, writer)) return {};
  return format::over_limit("bytes in a decoded metadata value", limits::kHeaderBytes);
}

}  // namespace tensorferry
