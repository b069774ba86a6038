// Decimal text and doubles, exactly. In WebAssembly the host converts them (wasm/shim/host.js), which spares
// the module the tables; natively the C++ library does.
#pragma once

#include <cstddef>

extern "C" {
/// `text` is a JSON number, NaN or an infinity.
double tf_parse_number(const char* text, size_t length);
/// Writes the shortest text of a finite value, at most 32 characters, and returns its length.
size_t tf_format_number(double value, char* out);
}
