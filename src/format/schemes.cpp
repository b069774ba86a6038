#include "format/schemes.h"

#include "core/text.h"

namespace tensorferry::format {
namespace {

constexpr size_t kMostStatedBlocks = 64;

Failure unsupported(TextParts cause) { return fail(ErrorCode::UnsupportedDtype, cause); }

Failure needs_config(const char* what) {
  return unsupported(
      {what,
       " cannot be told from the tensors. Put the model's config.json beside it, or pass it as `config`"});
}

Failure misfit(const Tensor& part) {
  return unsupported(
      {Quoted{part.name}, " (", Quoted{part.dtype}, " ", shape_text(part.shape),
       ") does not fit the weight's other tensors and settings. Check that config.json is this model's"});
}

Failure missing(const Group& group, const char* suffix) {
  return unsupported({Quoted{concat({group.module, suffix})}, " is missing. Open the whole model"});
}

bool is_real(const Tensor& tensor) { return is_one_of(tensor.dtype, {"F16", "BF16", "F32"}); }

bool has_shape(const Tensor& tensor, uint64_t rows, uint64_t columns) {
  return tensor.shape.size() == 2 && tensor.shape[0] == rows && tensor.shape[1] == columns;
}

void set_scheme(const Group& group, std::string_view dtype, std::string_view scheme,
                std::string_view packing) {
  group.weight.dtype = dtype;
  group.weight.details().scheme = scheme;
  group.weight.details().packing = packing;
}

/// Requires exactly one scale for each `size` values of a row.
Status set_row_groups(const Group& group, uint64_t size) {
  Shape expected = group.weight.shape;
  if (expected.empty() || size == 0 || expected.back() % size != 0) return misfit(group.codes);
  expected.back() /= size;
  if (group.scales.shape != expected) return misfit(group.scales);
  group.weight.details().block_shape.push_back(size);
  return {};
}

Status set_grid(const Group& group, std::span<const Block> stated) {
  auto block = scale_block(group.weight.shape, group.scales.shape, stated);
  if (!block && !group.settings.root) return needs_config("the size of the blocks that share a scale");
  if (!block) return misfit(group.scales);
  group.weight.details().block_shape = std::move(*block);
  return {};
}

/// Sets the last dimension from that of the codes, whose rows are whole values of `bits` in words of
/// `word_bits`.
Status unpack_columns(const Group& group, uint64_t word_bits, uint64_t bits) {
  Shape& shape = group.weight.shape;
  if (shape.empty() || shape.back() * word_bits % bits != 0) return misfit(group.codes);
  shape.back() = shape.back() * word_bits / bits;
  if (!element_count(shape)) return misfit(group.codes);
  return {};
}

Status add_global_scale(const Group& group, const char* suffix) {
  const Tensor* scale = group.find(suffix);
  if (scale == nullptr) return {};
  if (scale->elements() != 1 || !is_real(*scale)) return misfit(*scale);
  group.weight.add_companion("globalScale", *scale);
  return {};
}

Status add_group_index(const Group& group, const char* suffix, uint64_t inputs) {
  const Tensor* index = group.find(suffix);
  if (index == nullptr) return {};
  if (index->dtype != "I32" || index->elements() != inputs) return misfit(*index);
  group.weight.add_companion("groupIndex", *index);
  return {};
}

/// A format of small floats whose scales are small floats too.
struct MicroFormat {
  std::string_view scheme;
  const char* dtype;
  uint8_t bits;
  uint8_t group_size;
  std::string_view scale_dtype;
};

constexpr MicroFormat kMxfp4{"mxfp4", "F4", 4, 32, "F8_E8M0"};
constexpr MicroFormat kMxfp8{"mxfp8", "F8_E4M3", 8, 32, "F8_E8M0"};
constexpr MicroFormat kNvfp4{"nvfp4", "F4", 4, 16, "F8_E4M3"};

Status set_micro_format(const Group& group, const MicroFormat& format, std::string_view packing) {
  set_scheme(group, format.dtype, format.scheme, packing);
  if (group.scales.dtype == "U8") {
    group.weight.details().scale_dtype = format.scale_dtype;
  } else if (group.scales.dtype != format.scale_dtype) {
    return misfit(group.scales);
  }
  return set_row_groups(group, format.group_size);
}

/// MLX's packing, which ollama shares. `bits` and `group_size` are 0 for the mode's default.
Status set_mlx_mode(const Group& group, std::string_view mode, uint64_t bits, uint64_t group_size,
                    const char* biases_suffix, std::string_view packing) {
  if (group.codes.dtype != "U32") return misfit(group.codes);
  for (const MicroFormat* format : {&kMxfp4, &kMxfp8, &kNvfp4}) {
    if (mode != format->scheme) continue;
    if ((bits != 0 && bits != format->bits) || (group_size != 0 && group_size != format->group_size))
      return misfit(group.codes);
    TF_CHECK(unpack_columns(group, 32, format->bits));
    return set_micro_format(group, *format, packing);
  }
  if (bits == 0) bits = 4;
  if (mode != "affine" || bits < 2 || bits == 7 || bits > 8) {
    return unsupported({"mode ", Quoted{mode}, " with ", bits, " bits is not supported"});
  }
  set_scheme(group, concat({"AFFINE", bits}), concat({"int", bits}), packing);
  TF_CHECK(unpack_columns(group, 32, bits));
  TF_CHECK(set_row_groups(group, group_size == 0 ? 64 : group_size));
  if (!is_real(group.scales)) return misfit(group.scales);
  const Tensor* biases = group.find(biases_suffix);
  if (biases == nullptr) return missing(group, biases_suffix);
  if (!is_real(*biases) || biases->shape != group.scales.shape) return misfit(*biases);
  group.weight.add_companion("biases", *biases);
  return {};
}

/// Pairs of E2M1 codes in bytes. Only NVFP4 has a global scale or scales of E4M3.
Status set_fp4(const Group& group, const char* global_suffix, std::string_view packing) {
  if (group.codes.dtype == "U8") TF_CHECK(unpack_columns(group, 8, 4));
  const bool nvfp4 = group.find(global_suffix) != nullptr || group.scales.dtype == kNvfp4.scale_dtype;
  TF_CHECK(set_micro_format(group, nvfp4 ? kNvfp4 : kMxfp4, packing));
  if (nvfp4 && group.find(global_suffix) == nullptr) return missing(group, global_suffix);
  return add_global_scale(group, global_suffix);
}

/// `packed_rows` is how many zero points an I32 holds, down a column of the scale grid.
Status add_zero_points(const Group& group, uint64_t packed_rows) {
  constexpr const char* kSuffix = ".weight_zero_point";
  const Tensor* zeros = group.find(kSuffix);
  if (zeros == nullptr) {
    if (group.settings.any_asymmetric && !group.settings.any_symmetric) return missing(group, kSuffix);
    return {};
  }
  Shape expected = group.scales.shape;
  const bool packed = zeros->dtype == "I32" && packed_rows > 0 && expected.size() == 2;
  if (packed) expected[0] = divide_up(expected[0], packed_rows);
  if ((!packed && zeros->dtype != "I8" && zeros->dtype != group.weight.dtype) || zeros->shape != expected)
    return misfit(*zeros);
  group.weight.add_companion("zeroPoints", *zeros);
  return {};
}

uint64_t parse_group_size(Json value) {
  uint64_t size = value.size().value_or(0);
  for (const char c : value.text())
    size = c >= '0' && c <= '9' && size < kMaxSize ? size * 10 + (c - '0') : kMaxSize;
  return size;
}

}  // namespace

Settings::Settings(Json root) : root(root), members(root) {
  const auto add_block = [this](std::optional<uint64_t> rows, std::optional<uint64_t> columns) {
    if (!rows || !columns || blocks.size() > kMostStatedBlocks) return;
    for (const Block& block : blocks) {
      if (block.rows == rows && block.columns == columns) return;
    }
    blocks.push_back({.rows = *rows, .columns = *columns});
  };
  add_block(root["weight_block_size"].item(0).size(), root["weight_block_size"].item(1).size());
  const Json groups = root["config_groups"];
  for (size_t i = 0; i < groups.member_count(); ++i) {
    const Json weights = groups.member(i).value["weights"];
    if (!weights) continue;
    add_block(weights["block_structure"].item(0).size(), weights["block_structure"].item(1).size());
    add_block(1, weights["group_size"].size());
    (weights["symmetric"].flag(true) ? any_symmetric : any_asymmetric) = true;
    if (weights["type"].text() != "float")
      integer_widths |= uint64_t{1} << std::min<uint64_t>(weights["num_bits"].size().value_or(8), 63);
  }
}

Status describe_mlx(const Group& group) {
  // A module's own settings replace the model's; they are not merged.
  const Json own = group.settings.members[group.module];
  const auto setting = [&](std::string_view key) {
    return own.is_object() ? own[key] : group.settings.members[key];
  };
  if (!own.flag(true)) return misfit(group.scales);
  if (!own.is_object() && !setting("bits").size()) return needs_config("the bit width and group size");
  return set_mlx_mode(group, setting("mode") ? setting("mode").text() : "affine",
                      setting("bits").size().value_or(0), setting("group_size").size().value_or(0), ".biases",
                      "mlx");
}

Status describe_ollama(const Group& group) {
  const Json own_type = group.metadata[concat({group.codes.name, ".quant_type"})];
  const Json own_size = group.metadata[concat({group.codes.name, ".group_size"})];
  const Json file_type = group.metadata["quant_type"];
  const std::string type = to_lower(own_type.otherwise(file_type).text());
  if (type.empty()) return unsupported({"the file's __metadata__ has no quant_type for it"});
  const bool inherits = equals_ignoring_case(type, file_type.text()) || !file_type;
  const uint64_t group_size =
      parse_group_size(inherits ? own_size.otherwise(group.metadata["group_size"]) : own_size);
  // ollama's FP4 and FP8 are other names for its integer types.
  const uint64_t bits = is_one_of(type, {"int4", "fp4", "q4"})   ? 4
                        : is_one_of(type, {"int8", "fp8", "q8"}) ? 8
                                                                 : 0;
  TF_CHECK(set_mlx_mode(group, bits != 0 ? "affine" : std::string_view(type), bits, group_size,
                        ".weight.bias", "ollama"));
  return add_global_scale(group, ".weight.global_scale");
}

Status describe_gpt_oss(const Group& group) {
  Shape& shape = group.weight.shape;
  shape.pop_back();
  TF_CHECK(unpack_columns(group, 128, 4));
  return set_micro_format(group, kMxfp4, "gpt-oss");
}

Status describe_packed(const Group& group) {
  const Tensor& codes = group.codes;
  if (codes.dtype == "U8") return set_fp4(group, ".weight_global_scale", "compressed-tensors");
  const Tensor* stated = group.find(".weight_shape");
  if (stated == nullptr) return missing(group, ".weight_shape");
  if (codes.dtype != "I32" || codes.shape.size() != 2) return misfit(codes);
  if (stated->elements() != 2 || !is_one_of(stated->dtype, {"I64", "I32", "U32"})) return misfit(*stated);
  if (!stated->extra)
    return unsupported({"its weight_shape lies too far into a source that cannot seek. Pass a Blob"});
  const Shape& shape = stated->extra->values;
  if (element_count(shape).value_or(0) == 0 || shape[0] != codes.shape[0]) return misfit(*stated);

  const uint64_t columns = shape[1];
  const uint64_t widths = group.settings.integer_widths;
  const auto fits = [&](uint64_t bits) {
    return divide_up(columns * bits, 32) == codes.shape[1] && (widths == 0 || (widths >> bits & 1) != 0);
  };
  if (fits(4) == fits(8))
    return unsupported({"its codes are not known to be of 4 or of 8 bits, the widths that are supported"});
  const uint64_t bits = fits(4) ? 4 : 8;
  group.weight.shape = shape;
  set_scheme(group, concat({"W", bits, "A16"}), concat({"w", bits, "a16"}), "w4a16");
  group.weight.add_companion("shape", *stated);
  if (!is_real(group.scales)) return misfit(group.scales);

  // The writer's groups divide a row evenly, so the shapes are enough where the settings state nothing.
  const uint64_t groups = column_count(group.scales.shape);
  const Block even{.rows = 1, .columns = groups != 0 && columns % groups == 0 ? columns / groups : 0};
  TF_CHECK(set_grid(group,
                    group.settings.blocks.empty() ? std::span(&even, 1) : std::span(group.settings.blocks)));
  TF_CHECK(add_zero_points(group, 32 / bits));
  return add_group_index(group, ".weight_g_idx", columns);
}

Status describe_scaled(const Group& group) {
  const std::string_view dtype = group.codes.dtype;
  const bool integers = dtype == "I8";
  const bool fp4 = is_one_of(dtype, {"U8", "F4"});
  const bool powers_of_two = is_one_of(group.scales.dtype, {"U8", "F8_E8M0"});
  // ComfyUI uses the same names and shapes, but stores block scales in tiles and may rotate integer weights.
  if ((fp4 || powers_of_two || integers) &&
      (group.find(".comfy_quant") != nullptr || group.metadata["_quantization_metadata"])) {
    return unsupported({"of ComfyUI's formats, only FP8 is supported"});
  }
  if (fp4) return set_fp4(group, ".weight_scale_2", "modelopt");
  if (!integers && !dtype.starts_with("F8_")) return misfit(group.codes);
  if (const Tensor* second = group.find(".weight_scale_2")) return misfit(*second);

  if (powers_of_two && dtype == kMxfp8.dtype && set_micro_format(group, kMxfp8, "")) return {};
  if (group.scales.dtype != "F8_E8M0" && !is_real(group.scales)) return misfit(group.scales);
  set_scheme(group, dtype, integers ? "int8" : "fp8", "");
  TF_CHECK(set_grid(group, group.settings.blocks));
  TF_CHECK(add_zero_points(group, 0));
  return add_group_index(group, ".weight_g_idx", column_count(group.weight.shape));
}

Status describe_gptq_or_awq(const Group& group) {
  const IndexedObject& settings = group.settings.members;
  if (!group.settings.root) return needs_config("the packing of qweight (GPTQ or AWQ, and which version)");
  // The side files of both writers may leave the method out, but only AWQ's has `w_bit`.
  const std::string method = to_lower(settings["quant_method"] ? settings["quant_method"].text()
                                      : settings["w_bit"]      ? "awq"
                                                               : "gptq");
  const bool awq = method == "awq";
  std::string version = to_lower((awq ? settings["version"] : Json())
                                     .otherwise(settings["checkpoint_format"])
                                     .otherwise(settings["format"])
                                     .text());
  if (version.empty()) version = settings["is_marlin_format"].flag() ? "marlin" : awq ? "gemm" : "gptq";
  const uint64_t bits = settings["bits"].otherwise(settings["w_bit"]).size().value_or(0);
  if (bits != 4 || !is_one_of(concat({method, "/", version}), {"gptq/gptq", "gptq/gptq_v2", "awq/gemm"})) {
    return unsupported({Quoted{method}, " in format ", Quoted{version}, " with ", bits,
                        " bits is not supported, only 4-bit GPTQ and AWQ (GEMM)"});
  }

  const Tensor& codes = group.codes;
  if (codes.dtype != "I32" || codes.shape.size() != 2 || !checked_multiply(codes.elements(), 8) ||
      codes.elements() == 0)
    return misfit(codes);
  const uint64_t inputs = codes.shape[0] * (awq ? 1 : 8);
  const uint64_t outputs = codes.shape[1] * (awq ? 8 : 1);
  const Json stated_size = settings["group_size"].otherwise(settings["q_group_size"]);
  const uint64_t group_size = stated_size.number() == -1 ? inputs : stated_size.size().value_or(0);
  if (group_size == 0) return needs_config("the group size");
  const uint64_t groups = divide_up(inputs, group_size);
  if (!is_real(group.scales) || !has_shape(group.scales, groups, outputs)) return misfit(group.scales);
  const Tensor* zeros = group.find(".qzeros");
  if (zeros == nullptr) return missing(group, ".qzeros");
  if (zeros->dtype != "I32" || outputs % 8 != 0 || !has_shape(*zeros, groups, outputs / 8))
    return misfit(*zeros);
  if (settings["desc_act"].flag() && groups > 1 && group.find(".g_idx") == nullptr)
    return missing(group, ".g_idx");

  set_scheme(group, awq ? "AWQ" : "GPTQ", method, awq ? method : version);
  Details& details = group.weight.details();
  group.weight.shape = {inputs, outputs};
  details.original_shape = {outputs, inputs};
  details.block_shape = {group_size, 1};
  details.layout = "column";
  group.weight.add_companion("zeroPoints", *zeros);
  return add_group_index(group, ".g_idx", inputs);
}

}  // namespace tensorferry::format
