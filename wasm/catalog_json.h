// The parts of a catalog that callers see as plain data, written as JSON.
#pragma once

#include "format/model_reader.h"

namespace tensorferry {

/// Writes a `ModelTensor` of js/location.ts.
void write_tensor(const Tensor& tensor, const format::Catalog& catalog, JsonWriter& out);

/// Writes `[key, value]` pairs.
void write_metadata(const format::Catalog& catalog, JsonWriter& out);

/// Writes a `PackedEntry` of js/catalog/metadata.ts for each key.
void write_packed_metadata(const format::GgufHeader& header, JsonWriter& out);

/// Writes a `Described` of js/catalog/metadata.ts, and rewrites the value's bytes to match.
Status write_gguf_value(std::span<uint8_t> value, uint32_t type, format::GgufEncoding encoding,
                        bool raw_strings, JsonWriter& out);

}  // namespace tensorferry
