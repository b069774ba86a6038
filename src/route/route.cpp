#include "route/route.h"

#include "core/text.h"

namespace tensorferry {
namespace {

Route quantized(const Tensor& tensor, const Dtype& type, bool by_columns) {
  const Shape& shape = tensor.shape;
  if (shape.size() < 2) return Route::to("F32", "f32, because a vector is not quantized");
  // Stored by columns, its rows may run along either of the last two dimensions.
  const bool either = by_columns && tensor.extra().original_shape.empty();
  if (shape.back() % type.block_size != 0 || (either && shape[shape.size() - 2] % type.block_size != 0))
    return Route::to("F32", "f32, because its rows are not whole blocks of 32 values");
  return Route::to(type.name, "the output asked for");
}

Result<Route> route_for_output(const Tensor& tensor, OutputChoice output, const Switches& switches,
                               const Config& config) {
  using enum OutputChoice;
  if (switches.function != RouteFunction::None) return route_for_function(tensor, switches);
  if (output == Raw) return Route{.request = {.verbatim = true}, .reason = "kept as stored, as asked"};

  const bool to_gpu = config.destination == Destination::Gpu;
  const bool asks_for_floats = output == F32 || output == F16;
  const DtypeKind kind = tensor.dtype->kind;
  const bool is_exact = kind == DtypeKind::Exact && tensor.extra().companions.empty();
  if ((is_exact && to_gpu) || ((is_exact || kind == DtypeKind::RawOnly) && !asks_for_floats))
    return Route{.reason = "kept as stored, because f32 cannot hold its values"};

  if (output == Affine) {
    if (tensor.shape.size() < 2) return Route::to("F32", "f32, because a vector is not a weight matrix");
    return Route{.request = {.affine = true}, .reason = "the output asked for"};
  }
  if (output == Q8_0 || output == Q4_0) {
    return quantized(tensor, *find_dtype(output == Q8_0 ? "Q8_0" : "Q4_0"), is_by_columns(tensor, switches));
  }
  if (output == Auto && to_gpu) return automatic_route(tensor, switches, config.max_binding_bytes);
  return Route::to(output == F16 ? "F16" : "F32", "the output asked for");
}

}  // namespace

Result<Route> choose_route(const Tensors& tensors, TensorIndex index, OutputChoice output,
                           const Switches& switches, const Config& config) {
  const Tensor& tensor = tensors[index];
  if (tensor.has_problem()) return Failure(tensor.problem());
  TF_TRY(route, route_for_output(tensor, output, switches, config));
  route.request.tensor = index;
  route.request.by_columns = is_by_columns(tensor, switches);
  if (config.destination != Destination::Gpu || config.input_on_gpu) return route;
  TF_TRY(processor, choose_processor(tensor, route.request.form, switches));
  route.request.decode_on = processor;
  return route;
}

std::string stored_name(const Tensor& tensor) {
  if (const auto& transform = tensor.extra().transform) {
    const std::string_view name = transform->integers->name;
    return concat({"litert_", name == "I8" ? "int8" : name == "U8" ? "uint8" : to_lower(name)});
  }
  return tensor.dtype->name == "Q4_K" ? "q4k" : to_lower(tensor.dtype->name);
}

}  // namespace tensorferry
