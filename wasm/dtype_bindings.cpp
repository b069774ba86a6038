// The type table, in which JavaScript names a type by its index, and conversions that need no plan.
#include <emscripten/bind.h>

#include "encode/encoder.h"
#include "js_text.h"
#include "marshal.h"

namespace tensorferry {
namespace {

/// The id is negative, and the sizes are 0, for a type that has none.
struct DtypeRecord {
  JsText name;
  int32_t ggml_id = Dtype::kNoGgmlId;
  uint32_t block_size = 0;
  uint32_t block_bytes = 0;
  bool quantized = false;
  bool decodable = false;
  bool needs_companions = false;
  bool keeps_its_type = false;  ///< Under `output: 'auto'` on the CPU.
  JsText array;
};

uint32_t dtype_count() { return all_dtypes().size(); }

int32_t dtype_index(const std::string& name) {
  const Dtype* dtype = find_dtype(name);
  return dtype != nullptr ? static_cast<int32_t>(dtype - all_dtypes().data()) : -1;
}

DtypeRecord describe_dtype(uint32_t index) {
  using enum DtypeKind;
  const Dtype& dtype = all_dtypes()[index];
  return {.name = std::string(dtype.name),
          .ggml_id = dtype.ggml_id,
          .block_size = dtype.block_size,
          .block_bytes = dtype.block_bytes,
          .quantized = dtype.kind == Quantized || dtype.kind == Codes || dtype.kind == Retired,
          .decodable = dtype.kernel != nullptr,
          .needs_companions = dtype.kind == Codes,
          .keeps_its_type = dtype.kind == Exact || dtype.kind == RawOnly,
          .array = std::string(dtype.js_array ? dtype.js_array
                               : dtype.kernel ? "Float32Array"
                                              : "Uint8Array")};
}

/// Decodes `count` values, which are whole blocks of both types, from slot 1, and encodes them into slot 0.
bool convert(uint32_t from_index, uint32_t to_index, double count) {
  constexpr size_t kSliceValues = 8192;
  const Dtype& from = all_dtypes()[from_index];
  const Dtype& to = all_dtypes()[to_index];
  const Encoder* encoder = find_encoder(to);
  if (encoder == nullptr) return succeeded(no_encoder(to));
  const bool reads_floats = from.name == "F32";
  const bool writes_floats = to.name == "F32";
  alignas(16) std::array<float, kSliceValues> values;
  alignas(16) std::array<uint8_t, kSliceValues * sizeof(double)> stored;
  const auto total = static_cast<uint64_t>(count);
  for (uint64_t done = 0; done < total; done += kSliceValues) {
    const size_t slice = std::min<uint64_t>(kSliceValues, total - done);
    tf_copy_in(1, static_cast<double>(from.covering_bytes(done)),
               reads_floats ? static_cast<void*>(values.data()) : stored.data(), from.covering_bytes(slice));
    if (!reads_floats) from.decode(stored.data(), 0, slice, values.data());
    if (!writes_floats && !encoder->encode(values.data(), slice, stored.data()))
      return succeeded(cannot_store_as(to));
    tf_copy_out(0, static_cast<double>(to.covering_bytes(done)),
                writes_floats ? static_cast<void*>(values.data()) : stored.data(), to.covering_bytes(slice));
  }
  return true;
}

}  // namespace

EMSCRIPTEN_BINDINGS(dtypes) {
  using emscripten::function;

  emscripten::value_object<DtypeRecord>("DtypeRecord")
      .field("name", &DtypeRecord::name)
      .field("ggmlId", &DtypeRecord::ggml_id)
      .field("blockSize", &DtypeRecord::block_size)
      .field("blockBytes", &DtypeRecord::block_bytes)
      .field("quantized", &DtypeRecord::quantized)
      .field("decodable", &DtypeRecord::decodable)
      .field("needsCompanions", &DtypeRecord::needs_companions)
      .field("keepsItsType", &DtypeRecord::keeps_its_type)
      .field("array", &DtypeRecord::array);
  function("dtypeCount", dtype_count);
  function("dtypeIndex(name)", dtype_index);
  function("describeDtype(index)", describe_dtype);
  function("convert(from, to, count)", convert);
}

}  // namespace tensorferry
