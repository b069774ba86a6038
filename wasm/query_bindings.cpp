// Questions about types and routes, and the encoder.
#include <emscripten/bind.h>
#include <emscripten/heap.h>
#include <malloc.h>

#include "encode/encoder.h"
#include "marshal.h"
#include "plan/route.h"

namespace tensorferry {
namespace {

using emscripten::val;

void describe(const Dtype& dtype, JsonWriter& out) {
  const bool sized = dtype.kind != DtypeKind::Retired;
  out.begin_object().key("name").text(dtype.name);
  if (dtype.ggml_id != Dtype::kNoGgmlId) out.key("ggmlId").size(dtype.ggml_id);
  if (sized) out.key("blockSize").size(dtype.block_size).key("blockBytes").size(dtype.block_bytes);
  out.key("known").flag(true).key("decodable").flag(dtype.kernel != nullptr);
  out.key("quantized").flag(dtype.kind == DtypeKind::Quantized || dtype.kind == DtypeKind::Codes || !sized);
  out.key("needsCompanions").flag(dtype.kind == DtypeKind::Codes);
  if (sized)
    out.key("array").text(dtype.js_array ? dtype.js_array : dtype.kernel ? "Float32Array" : "Uint8Array");
  out.end_object();
}

Status list_dtypes(Json /*request*/, JsonWriter& out) {
  out.begin_array();
  for (const Dtype& dtype : all_dtypes()) describe(dtype, out);
  out.end_array();
  return {};
}

Status dtype_info(Json request, JsonWriter& out) {
  const auto id = request["dtype"].size();
  const Dtype* dtype = id ? find_ggml_dtype(*id) : find_dtype(request["dtype"].text());
  if (dtype != nullptr) {
    describe(*dtype, out);
    return {};
  }
  out.begin_object().key("name").text(id ? concat({"UNKNOWN_", *id}) : request["dtype"].text());
  if (id) out.key("ggmlId").size(*id);
  for (const char* flag : {"known", "decodable", "quantized", "needsCompanions"}) out.key(flag).flag(false);
  out.end_object();
  return {};
}

Status byte_size(Json request, JsonWriter& out) {
  TF_TRY(dtype, sized_dtype(request["dtype"].text()));
  const auto elements = request["elements"].size();
  if (elements && *elements % dtype->block_size != 0) {
    return fail(ErrorCode::SizeMismatch,
                {*elements, " values are not whole ", dtype->name, " blocks of ", dtype->block_size, "."});
  }
  const auto size = elements ? dtype->byte_size(*elements) : std::nullopt;
  if (!size)
    return fail(ErrorCode::InvalidArgument, {"The count, and its size, must be whole numbers below 2^53."});
  out.size(*size);
  return {};
}

Status predicates(Json request, JsonWriter& out) {
  TF_TRY(config, Config::parse(request["config"]));
  TF_TRY(location, Location::parse(request["location"], request["location"]["name"].text()));
  out.begin_object();
  out.key("isPackedQ4K").flag(is_packed_q4k(location));
  out.key("shouldUseFusedQ4K").flag(should_use_fused_q4k(location, config));
  out.key("q4kOutputDtype").text(dense_form(location, config) == Form::F16 ? "f16" : "f32");
  out.key("weightLayout").text(has_column_layout(location, config) ? "column" : "row");
  out.key("isW4A16FusedEligible").flag(is_w4a16_fused_eligible(location, config));
  out.key("isLiteRTFusedEligible").flag(is_litert_fused_eligible(location, config));
  out.end_object();
  return {};
}

Status memory_stats(Json /*request*/, JsonWriter& out) {
  out.begin_object().key("heapBytes").size(emscripten_get_heap_size());
  out.key("heapUsedBytes").size(mallinfo().uordblks).end_object();
  return {};
}

/// Encodes the floats of slot 1 into slot 0.
Status encode(Json request, JsonWriter& out) {
  constexpr uint64_t kSliceValues = 8192;
  TF_TRY(dtype, sized_dtype(request["dtype"].text()));
  const Encoder* encoder = find_encoder(*dtype);
  if (encoder == nullptr) return no_encoder(*dtype);
  const uint64_t total = request["elements"].size().value_or(0);
  std::array<float, kSliceValues> values;
  alignas(double) std::array<uint8_t, kSliceValues * sizeof(double)> encoded;
  uint64_t done = 0;
  do {
    const size_t count = std::min(kSliceValues, total - done);
    tf_copy_in(1, static_cast<double>(done * sizeof(float)), values.data(), count * sizeof(float));
    if (!encoder->encode(values.data(), count, encoded.data())) return cannot_store_as(*dtype);
    tf_copy_out(0, static_cast<double>(dtype->covering_bytes(done)), encoded.data(),
                dtype->covering_bytes(count));
    done += count;
  } while (done < total);
  out.flag(true);
  return {};
}

template <Status (*Respond)(Json, JsonWriter&)>
val query(std::string request) {
  return respond(std::move(request), Respond);
}

}  // namespace

EMSCRIPTEN_BINDINGS(queries) {
  emscripten::function("listDtypes", query<list_dtypes>);
  emscripten::function("dtypeInfo", query<dtype_info>);
  emscripten::function("byteSize", query<byte_size>);
  emscripten::function("predicates", query<predicates>);
  emscripten::function("memoryStats", query<memory_stats>);
  emscripten::function("encode", query<encode>);
}

}  // namespace tensorferry
