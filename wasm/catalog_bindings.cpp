// What a ModelReader has found, for js/catalog.
#include <emscripten/bind.h>

#include "catalog_json.h"
#include "js_text.h"
#include "model_handle.h"
#include "slot_copy.h"

namespace tensorferry {
namespace {

using emscripten::val;
using format::Catalog;
using format::ModelFormat;
using format::ModelReader;

EMSCRIPTEN_DECLARE_VAL_TYPE(Texts);
EMSCRIPTEN_DECLARE_VAL_TYPE(Indexes);
EMSCRIPTEN_DECLARE_VAL_TYPE(Numbers);
EMSCRIPTEN_DECLARE_VAL_TYPE(Utf8);
EMSCRIPTEN_DECLARE_VAL_TYPE(FormatName);

Texts texts(std::span<const std::string> strings) {
  val array = val::array();
  for (size_t i = 0; i < strings.size(); ++i) array.set(i, strings[i]);
  return Texts(array);
}

template <class T>
val copy_to_js(std::span<const T> values) {
  return val(emscripten::typed_memory_view(values.size(), values.data())).template call<val>("slice");
}

struct CatalogSummary {
  FormatName format{val()};
  size_t shard_count;
  size_t tensor_count;
  size_t stored_count;
  Indexes listed{val()};
  JsText folder;
  JsText unverifiable;
  JsText q4k_layout;
  Texts warnings{val()};
  // For GGUF.
  bool big_endian;
  size_t count_width;
};

/// A `size` or `file` of -1 is absent.
struct ShardInfo {
  JsText path;
  double size;
  JsText sha256;
  double file;
};

struct Choice {
  JsText variant;
  JsText path;
  Texts files{val()};
};

/// Some tensors. Most tensors differ from one shortly
/// before only in name and offset, and cross as just those.
struct TensorColumns {
  Utf8 described{val()};  ///< A JSON array of the others.
  Utf8 names{val()};      ///< A name and a zero byte for each tensor; the name is empty if it is described.
  /// For each tensor, the index of its own or its like's description, and its offset or -1 if that is its
  /// own.
  Numbers numbers{val()};
};

const format::GgufHeader& first_header(ModelReader& reader) {
  return reader.files()[reader.catalog().shards[0].file.value_or(0)].gguf();
}

CatalogSummary summary(ModelReader& reader) {
  constexpr const char* kFormatNames[] = {"gguf", "safetensors", "rdrr"};
  const Catalog& catalog = reader.catalog();
  return {.format = FormatName(val(kFormatNames[static_cast<size_t>(catalog.format)])),
          .shard_count = catalog.shards.size(),
          .tensor_count = catalog.tensors.all.size(),
          .stored_count = catalog.tensors.stored_count,
          .listed = Indexes(copy_to_js<TensorIndex>(catalog.tensors.listed)),
          .folder = catalog.folder,
          .unverifiable = catalog.unverifiable,
          .q4k_layout = catalog.q4k_layout,
          .warnings = texts(catalog.warnings),
          .big_endian = first_header(reader).encoding.big_endian,
          .count_width = first_header(reader).encoding.count_width};
}

ShardInfo shard(ModelReader& reader, size_t index) {
  const format::Shard& shard = reader.catalog().shards[index];
  return {shard.path, shard.size ? static_cast<double>(*shard.size) : -1, shard.sha256,
          shard.file ? static_cast<double>(*shard.file) : -1};
}

val metadata(ModelReader& reader) {
  JsonWriter out;
  if (reader.catalog().format == ModelFormat::Gguf) {
    write_packed_metadata(first_header(reader), out);
  } else {
    write_metadata(reader.catalog(), out);
  }
  return answer(out.view());
}

val config(ModelReader& reader) { return answer(JsonWriter().copy(reader.catalog().config).view()); }

bool is_plain(const Tensor& tensor) {
  return !tensor.details && tensor.size && !tensor.big_endian && tensor.layout == Layout::Unstated;
}

bool are_alike(const Tensor& a, const Tensor& b) {
  return a.size == b.size && a.dtype == b.dtype && a.role == b.role && a.file == b.file &&
         a.shape == b.shape && is_plain(a);
}

TensorColumns tensor_columns(ModelReader& reader, size_t first, size_t count) {
  constexpr size_t kLookBack = 16;
  std::string names;
  std::vector<double> numbers;
  const Catalog& catalog = reader.catalog();
  std::vector<const Tensor*> described;
  JsonWriter out;
  out.begin_array();
  for (const Tensor& tensor : std::span(catalog.tensors.all).subspan(first, count)) {
    size_t like = described.size();
    const bool can_be_short = is_plain(tensor) && std::strlen(tensor.name.c_str()) == tensor.name.size();
    const size_t furthest = can_be_short ? like - std::min(like, kLookBack) : like;
    while (like > furthest && !are_alike(*described[like - 1], tensor)) --like;
    const bool found = like > furthest;
    numbers.push_back(static_cast<double>(found ? like - 1 : described.size()));
    numbers.push_back(found ? static_cast<double>(tensor.offset) : -1);
    if (found) {
      names += tensor.name;
    } else {
      described.push_back(&tensor);
      write_tensor(tensor, catalog, out);
    }
    names += '\0';
  }
  return {Utf8(copy_to_js(bytes_of(std::span(out.end_array().view())))),
          Utf8(copy_to_js(bytes_of(std::span(names)))), Numbers(copy_to_js<double>(numbers))};
}

/// Leaves the catalog without its tensors.
ModelHandle take_tensors(ModelReader& reader) {
  return {std::make_shared<const Tensors>(std::move(reader.catalog().tensors.all))};
}

Texts missing(ModelReader& reader) { return texts(reader.missing()); }

size_t choice_count(ModelReader& reader) { return reader.choices().size(); }

Choice choice(ModelReader& reader, size_t index) {
  const format::ModelChoice& choice = reader.choices()[index];
  return {choice.variant, choice.path, texts(choice.files)};
}

/// The value's bytes are in slot 0, and are rewritten there.
val metadata_value(size_t size, uint32_t type, bool big_endian, uint32_t count_width, bool raw_strings) {
  const SlotCopy copy(size);
  const auto bytes = copy.bytes();
  const format::GgufEncoding encoding{.big_endian = big_endian,
                                      .count_width = static_cast<uint8_t>(count_width)};
  JsonWriter out;
  const Status status = write_gguf_value(bytes, type, encoding, raw_strings, out);
  tf_copy_out(0, 0, bytes.data(), size);
  return status ? answer(out.view()) : failed(status.error());
}

}  // namespace

EMSCRIPTEN_BINDINGS(catalog) {
  emscripten::register_type<Texts>("string[]");
  emscripten::register_type<Indexes>("Uint32Array");
  emscripten::register_type<Numbers>("Float64Array");
  emscripten::register_type<Utf8>("Uint8Array");
  emscripten::register_type<FormatName>("'gguf' | 'safetensors' | 'rdrr'");
  emscripten::value_object<CatalogSummary>("CatalogSummary")
      .field("format", &CatalogSummary::format)
      .field("shardCount", &CatalogSummary::shard_count)
      .field("tensorCount", &CatalogSummary::tensor_count)
      .field("storedCount", &CatalogSummary::stored_count)
      .field("listed", &CatalogSummary::listed)
      .field("folder", &CatalogSummary::folder)
      .field("unverifiable", &CatalogSummary::unverifiable)
      .field("q4kLayout", &CatalogSummary::q4k_layout)
      .field("warnings", &CatalogSummary::warnings)
      .field("bigEndian", &CatalogSummary::big_endian)
      .field("countWidth", &CatalogSummary::count_width);
  emscripten::value_object<ShardInfo>("ShardInfo")
      .field("path", &ShardInfo::path)
      .field("size", &ShardInfo::size)
      .field("sha256", &ShardInfo::sha256)
      .field("file", &ShardInfo::file);
  emscripten::value_object<Choice>("Choice")
      .field("variant", &Choice::variant)
      .field("path", &Choice::path)
      .field("files", &Choice::files);
  emscripten::value_object<TensorColumns>("TensorColumns")
      .field("described", &TensorColumns::described)
      .field("names", &TensorColumns::names)
      .field("numbers", &TensorColumns::numbers);
  emscripten::class_<ModelHandle>("ModelHandle");
  emscripten::function("catalogSummary(reader)", summary);
  emscripten::function("catalogShard(reader, index)", shard);
  emscripten::function("catalogMetadata(reader)", metadata);
  emscripten::function("catalogConfig(reader)", config);
  emscripten::function("catalogTensors(reader, first, count)", tensor_columns);
  emscripten::function("takeTensors(reader)", take_tensors);
  emscripten::function("missingShards(reader)", missing);
  emscripten::function("choiceCount(reader)", choice_count);
  emscripten::function("choice(reader, index)", choice);
  emscripten::function("metadataValue(size, type, bigEndian, countWidth, rawStrings)", metadata_value);
}

}  // namespace tensorferry
