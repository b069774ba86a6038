#include "dtype/dtype.h"

#include <algorithm>
#include <array>

#include "core/bytes.h"
#include "core/sizes.h"
#include "core/text.h"
#include "dtype/kernels.h"

namespace tensorferry {
namespace {

using namespace kernels;
using enum DtypeKind;

constexpr int kNone = Dtype::kNoGgmlId;
constexpr SwappedFields kSameBytes{.offset = 0, .width = 1, .count = 0};

constexpr SwappedFields whole(uint8_t width) { return {.offset = 0, .width = width, .count = 1}; }
constexpr SwappedFields halves_at(uint8_t offset, uint8_t count = 1) {
  return {.offset = offset, .width = 2, .count = count};
}

template <class T>
constexpr Dtype exact(std::string_view name, int ggml_id, const Kernel& kernel, const char* js_array,
                      const char* wgsl = nullptr) {
  const auto to_double = [](const uint8_t* stored) { return static_cast<double>(load<T>(stored)); };
  return {name,           ggml_id,  1,        sizeof(T), Exact, &kernel, wgsl, whole(sizeof(T)),
          Codebook::None, js_array, to_double};
}

// Ids and block sizes are ggml's (MIT); the big-endian fields are those that gguf-py's converter swaps.
constexpr auto kDtypes = std::to_array<Dtype>({
    {"F32", 0, 1, 4, Float, &kF32, "f32", whole(4)},
    {"F16", 1, 1, 2, Float, &kF16, "f16", whole(2)},
    {"Q4_0", 2, 32, 18, Quantized, &kQ4_0, "q4_0", halves_at(0)},
    {"Q4_1", 3, 32, 20, Quantized, &kQ4_1, "q4_1"},
    {"Q4_2", 4},
    {"Q4_3", 5},
    {"Q5_0", 6, 32, 22, Quantized, &kQ5_0, "q5_0"},
    {"Q5_1", 7, 32, 24, Quantized, &kQ5_1, "q5_1"},
    {"Q8_0", 8, 32, 34, Quantized, &kQ8_0, "q8_0", halves_at(0)},
    {"Q8_1", 9, 32, 36, Quantized, &kQ8_1, "q8_1"},
    {"Q2_K", 10, 256, 84, Quantized, &kQ2_K, "q2_k"},
    {"Q3_K", 11, 256, 110, Quantized, &kQ3_K, "q3_k"},
    {"Q4_K", 12, 256, 144, Quantized, &kQ4_K, "q4_k", halves_at(0, 2)},
    {"Q5_K", 13, 256, 176, Quantized, &kQ5_K, "q5_k"},
    {"Q6_K", 14, 256, 210, Quantized, &kQ6_K, "q6_k", halves_at(208)},
    {"Q8_K", 15, 256, 292, Quantized, &kQ8_K, "q8_k"},
    {"IQ2_XXS", 16, 256, 66, Quantized, &kIQ2_XXS, "iq2_xxs", {}, Codebook::Iq2Xxs},
    {"IQ2_XS", 17, 256, 74, Quantized, &kIQ2_XS, "iq2_xs", {}, Codebook::Iq2Xs},
    {"IQ3_XXS", 18, 256, 98, Quantized, &kIQ3_XXS, "iq3_xxs", {}, Codebook::Iq3Xxs},
    {"IQ1_S", 19, 256, 50, Quantized, &kIQ1_S, "iq1_s", {}, Codebook::Iq1},
    {"IQ4_NL", 20, 32, 18, Quantized, &kIQ4_NL, "iq4_nl", {}, Codebook::Iq4},
    {"IQ3_S", 21, 256, 110, Quantized, &kIQ3_S, "iq3_s", {}, Codebook::Iq3S},
    {"IQ2_S", 22, 256, 82, Quantized, &kIQ2_S, "iq2_s", {}, Codebook::Iq2S},
    {"IQ4_XS", 23, 256, 136, Quantized, &kIQ4_XS, "iq4_xs", {}, Codebook::Iq4},
    exact<int8_t>("I8", 24, kI8, "Int8Array", "i8"),
    exact<int16_t>("I16", 25, kI16, "Int16Array"),
    exact<int32_t>("I32", 26, kI32, "Int32Array"),
    exact<int64_t>("I64", 27, kI64, "BigInt64Array"),
    exact<double>("F64", 28, kF64, "Float64Array"),
    {"IQ1_M", 29, 256, 56, Quantized, &kIQ1_M, "iq1_m", {}, Codebook::Iq1},
    {"BF16", 30, 1, 2, Float, &kBF16, "bf16", whole(2)},
    {"Q4_0_4_4", 31},
    {"Q4_0_4_8", 32},
    {"Q4_0_8_8", 33},
    {"TQ1_0", 34, 256, 54, Quantized, &kTQ1_0, "tq1_0"},
    {"TQ2_0", 35, 256, 66, Quantized, &kTQ2_0, "tq2_0", halves_at(64)},
    {"IQ4_NL_4_4", 36},
    {"IQ4_NL_4_8", 37},
    {"IQ4_NL_8_8", 38},
    {"MXFP4", 39, 32, 17, Quantized, &kMXFP4, "mxfp4", kSameBytes},
    {"NVFP4", 40, 64, 36, Quantized, &kNVFP4, "nvfp4", kSameBytes},
    {"Q1_0", 41, 128, 18, Quantized, &kQ1_0, "q1_0", halves_at(0)},
    {"Q2_0", 42, 64, 18, Quantized, &kQ2_0, "q2_0"},
    {"F8_E4M3", 43, 1, 1, Float, &kF8_E4M3, "f8_e4m3", kSameBytes},

    // safetensors
    exact<uint8_t>("BOOL", kNone, kU8, "Uint8Array"),
    exact<uint8_t>("U8", kNone, kU8, "Uint8Array", "unsigned"),
    exact<uint16_t>("U16", kNone, kU16, "Uint16Array"),
    exact<uint32_t>("U32", kNone, kU32, "Uint32Array"),
    exact<uint64_t>("U64", kNone, kU64, "BigUint64Array"),
    {"F4", kNone, 2, 1, Float, &kF4, "f4"},
    {"F6_E2M3", kNone, 4, 3, RawOnly},
    {"F6_E3M2", kNone, 4, 3, RawOnly},
    {"F8_E5M2", kNone, 1, 1, Float, &kF8_E5M2, "f8_e5m2"},
    {"F8_E4M3FNUZ", kNone, 1, 1, Float, &kF8_E4M3FNUZ, "f8_e4m3fnuz"},
    {"F8_E5M2FNUZ", kNone, 1, 1, Float, &kF8_E5M2FNUZ, "f8_e5m2fnuz"},
    {"F8_E8M0", kNone, 1, 1, Float, &kF8_E8M0, "f8_e8m0"},
    {"C64", kNone, 1, 8, RawOnly},

    // The codes of quantized checkpoints
    {"AFFINE2", kNone, 4, 1, Codes, &kU2, "unsigned"},
    {"AFFINE3", kNone, 8, 3, Codes, &kU3, "unsigned"},
    {"AFFINE4", kNone, 2, 1, Codes, &kU4, "unsigned"},
    {"AFFINE5", kNone, 8, 5, Codes, &kU5, "unsigned"},
    {"AFFINE6", kNone, 4, 3, Codes, &kU6, "unsigned"},
    {"AFFINE8", kNone, 1, 1, Codes, &kU8, "unsigned"},
    {"W4A16", kNone, 2, 1, Codes, &kU4, "unsigned"},
    {"W8A16", kNone, 1, 1, Codes, &kU8, "unsigned"},
    {"GPTQ", kNone, 2, 1, Codes, &kU4, "unsigned"},
    {"GPTQ2", kNone, 4, 1, Codes, &kU2, "unsigned"},
    {"GPTQ3", kNone, 8, 3, Codes, &kU3, "unsigned"},
    {"GPTQ8", kNone, 1, 1, Codes, &kU8, "unsigned"},
    {"AWQ", kNone, 8, 4, Codes, &kAwq, "awq"},
    {"NF4", kNone, 2, 1, Codes, &kNF4, "nf4"},
    {"FP4", kNone, 2, 1, Codes, &kFP4, "fp4"},
    {"INT2", kNone, 4, 1, Codes, &kI2, "signed"},
    {"INT4", kNone, 2, 1, Codes, &kI4, "signed"},
});

constexpr size_t kGgmlTypeCount = 44;
constexpr size_t kLargestGroupValues = 256;
constexpr size_t kLargestGroupBytes = 292;

constexpr bool ggml_rows_are_indexed_by_id() {
  for (size_t id = 0; id < kGgmlTypeCount; ++id) {
    if (kDtypes[id].ggml_id != static_cast<int>(id)) return false;
  }
  return kDtypes[kGgmlTypeCount].ggml_id == kNone;
}
static_assert(ggml_rows_are_indexed_by_id());

}  // namespace

uint64_t Dtype::covering_bytes(uint64_t elements) const {
  return divide_up(elements, block_size) * block_bytes;
}

std::optional<uint64_t> Dtype::byte_size(uint64_t elements) const {
  if (block_size == 0 || elements % block_size != 0) return std::nullopt;
  return checked_multiply(elements / block_size, block_bytes);
}

void Dtype::decode(const uint8_t* stored, size_t skip, size_t count, float* out) const {
  const size_t group = kernel->values;
  const size_t group_bytes = group / block_size * block_bytes;
  stored += skip / block_size * block_bytes;
  skip %= block_size;
  while (count > 0) {
    size_t groups = skip == 0 ? count / group : 0;
    size_t done = groups * group;
    if (groups > 0) {
      kernel->decode(stored, groups, out);
    } else {
      // Part of a group, at either end: decode a padded copy and keep what was asked for.
      std::array<uint8_t, kLargestGroupBytes> padded{};
      std::array<float, kLargestGroupValues> values;
      groups = 1;
      done = std::min(count, group - skip);
      std::memcpy(padded.data(), stored, covering_bytes(skip + done));
      kernel->decode(padded.data(), 1, values.data());
      std::memcpy(out, values.data() + skip, done * sizeof *out);
    }
    skip = 0;
    count -= done;
    out += done;
    if (count > 0) stored += groups * group_bytes;
  }
}

void Dtype::swap_byte_order(std::span<uint8_t> blocks) const {
  const SwappedFields fields = big_endian.value_or(kSameBytes);
  for (size_t block = 0; block < blocks.size(); block += block_bytes) {
    for (size_t i = 0; i < fields.count; ++i) {
      std::ranges::reverse(blocks.subspan(block + fields.offset + i * fields.width, fields.width));
    }
  }
}

std::span<const Dtype> all_dtypes() { return kDtypes; }

const Dtype* find_ggml_dtype(uint64_t ggml_id) {
  return ggml_id < kGgmlTypeCount ? &kDtypes[ggml_id] : nullptr;
}

const Dtype* find_dtype(std::string_view name) {
  if (equals_ignoring_case(name, "Q4_K_M") || equals_ignoring_case(name, "Q4K")) name = "Q4_K";
  const auto found = std::ranges::find_if(
      kDtypes, [name](const Dtype& dtype) { return equals_ignoring_case(dtype.name, name); });
  return found == kDtypes.end() ? nullptr : &*found;
}

}  // namespace tensorferry
