#include "marshal.h"

#include <emscripten/bind.h>

namespace tensorferry {
namespace {

Error& last_error() {
  static Error error;
  return error;
}

emscripten::val answer_last_error() { return answer(JsonWriter().error(last_error()).view()); }

}  // namespace

emscripten::val failed(const Error& error) {
  last_error() = error;
  return emscripten::val::undefined();
}

bool succeeded(const Status& status) {
  if (!status) last_error() = status.error();
  return status.has_value();
}

emscripten::val answer(std::string_view text) {
  static std::string kept;
  std::string(text).swap(kept);  // Frees the previous answer, which may have been large.
  return emscripten::val(
      emscripten::typed_memory_view(kept.size(), reinterpret_cast<const uint8_t*>(kept.data())));
}

emscripten::val respond(std::string request, Status (*respond)(Json request, JsonWriter& out)) {
  const auto document = JsonDocument::parse(std::move(request));
  if (!document) return failed(document.error());
  JsonWriter out;
  const Status status = respond((*document)->root(), out);
  return status ? answer(out.view()) : failed(status.error());
}

EMSCRIPTEN_BINDINGS(errors) { emscripten::function("lastError", answer_last_error); }

}  // namespace tensorferry
