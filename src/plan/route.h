// Decides the form in which a tensor is delivered. Pure: it moves no data.
#pragma once

#include "codec/stored_tensor.h"
#include "plan/config.h"

namespace tensorferry {

enum class Form : uint8_t { Raw, F32, F16 };

struct Route {
  Form form = Form::Raw;
  const char* reason = "";
  bool also_raw = false;  ///< Mixed Q4_K: the stored blocks are delivered beside the values.
  bool fused = false;     ///< Kept as stored for a kernel that reads it by rows.
  bool warn = false;      ///< The caller may not expect this; the reason goes to `onWarning`.
};

/// `output` is the caller's choice, and `forced` the per-route function that was called, if any.
Result<Route> choose_gpu_route(const Location& location, const Config& config, std::string_view output,
                               std::string_view forced);

/// Whether the CPU, rather than a shader, decodes a tensor for the GPU.
Result<bool> decodes_on_cpu(const Location& location, const Config& config, Form form);

// The public predicates, on which the routes rest.
bool is_packed_q4k(const Location& location);
bool should_use_fused_q4k(const Location& location, const Config& config);
Form dense_form(const Location& location, const Config& config);
bool has_column_layout(const Location& location, const Config& config);
bool is_w4a16_fused_eligible(const Location& location, const Config& config);
bool is_litert_fused_eligible(const Location& location, const Config& config);

}  // namespace tensorferry
