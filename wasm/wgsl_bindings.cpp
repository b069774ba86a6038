// What wgslDecoder() calls.
#include <emscripten/bind.h>

#include "marshal.h"
#include "wgsl/decoder_source.h"

namespace tensorferry {
namespace {

Status write_decoder(Json request, JsonWriter& out) {
  const std::string_view name = request["dtype"].text();
  const Dtype* dtype = find_dtype(name);
  if (dtype == nullptr) {
    return fail(ErrorCode::UnsupportedDtype,
                {Quoted{name}, " is not a known dtype. Pass a name such as \"Q4_K\"."});
  }
  TF_TRY(source, decoder_source(*dtype, request["buffer"].text(), request["prefix"].text()));
  out.text(source);
  return {};
}

emscripten::val wgsl_decoder(std::string request) { return respond(std::move(request), write_decoder); }

EMSCRIPTEN_BINDINGS(wgsl) { emscripten::function("wgslDecoder", wgsl_decoder); }

}  // namespace
}  // namespace tensorferry
