// What js/wgsl.ts calls.
#include <emscripten/bind.h>

#include "marshal.h"
#include "model_handle.h"
#include "wgsl/decoder_source.h"
#include "wgsl/weight_source.h"

namespace tensorferry {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(ByteView);

/// A view of the heap, valid until the next call.
ByteView view_of(Bytes bytes) {
  return ByteView(emscripten::val(emscripten::typed_memory_view(bytes.size(), bytes.data())));
}

/// Empty if it failed.
std::string wgsl_decoder(const std::string& name, const std::string& buffer, const std::string& prefix) {
  const Dtype* dtype = find_dtype(name);
  const auto source = dtype != nullptr
                          ? decoder_source(*dtype, buffer, prefix)
                          : fail(ErrorCode::UnsupportedDtype,
                                 {Quoted{name}, " is not a known dtype. Pass a name such as \"Q4_K\"."});
  if (!source) failed(source.error());
  return source.value_or("");
}

/// Is told a weight's pieces, writes its text, and then answers for that.
class WeightShader {
 public:
  /// Inputs come in order, and so do their pieces.
  void add_piece(uint32_t input, double byte_length, uint32_t skew) {
    pieces_.resize(input + 1);
    pieces_[input].push_back({static_cast<uint64_t>(byte_length), skew});
  }

  /// The weight is the handle's first tensor.
  bool write(const ModelHandle& handle, const WeightOptions& options) {
    const Tensors& tensors = *handle.tensors;
    auto written = weight_source(tensors, pieces_, options);
    if (!written) return succeeded(in_tensor(tensors[0].name, written.error()));
    source_ = std::move(*written);
    return true;
  }

  [[nodiscard]] std::string code() const { return source_.code; }
  [[nodiscard]] uint32_t rows() const { return static_cast<uint32_t>(source_.rows); }
  [[nodiscard]] uint32_t columns() const { return static_cast<uint32_t>(source_.columns); }
  [[nodiscard]] uint32_t binding_count() const { return source_.bindings.size(); }
  [[nodiscard]] WeightBinding binding(uint32_t index) const { return source_.bindings[index]; }
  [[nodiscard]] ByteView codebook() const { return view_of(source_.codebook); }
  [[nodiscard]] ByteView parameters() const { return view_of(bytes_of(std::span(source_.parameters))); }

 private:
  InputPieces pieces_;
  WeightSource source_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(wgsl) {
  emscripten::register_type<ByteView>("Uint8Array");
  emscripten::function("wgslDecoder(dtype, buffer, prefix)", wgsl_decoder);
  emscripten::value_object<WeightOptions>("WeightOptions")
      .field("byColumns", &WeightOptions::by_columns)
      .field("group", &WeightOptions::group)
      .field("binding", &WeightOptions::first_binding)
      .field("prefix", &WeightOptions::prefix)
      .field("hasVector", &WeightOptions::has_vector)
      .field("vector", &WeightOptions::vector)
      .field("flushHalves", &WeightOptions::flush_halves);
  emscripten::value_object<WeightBinding>("WeightBinding")
      .field("isCodebook", &WeightBinding::is_codebook)
      .field("isParameters", &WeightBinding::is_parameters)
      .field("input", &WeightBinding::input)
      .field("piece", &WeightBinding::piece);
  emscripten::class_<WeightShader>("WeightShader")
      .constructor()
      .function("addPiece(input, byteLength, skew)", &WeightShader::add_piece)
      .function("write(tensors, options)", &WeightShader::write)
      .function("code", &WeightShader::code)
      .function("rows", &WeightShader::rows)
      .function("columns", &WeightShader::columns)
      .function("bindingCount", &WeightShader::binding_count)
      .function("binding(index)", &WeightShader::binding)
      .function("codebook", &WeightShader::codebook)
      .function("parameters", &WeightShader::parameters);
}

}  // namespace tensorferry
