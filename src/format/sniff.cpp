#include "format/sniff.h"

#include "core/text.h"
#include "format/checks.h"
#include "format/safetensors.h"

namespace tensorferry::format {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

constexpr const char* kOnnx =
    "an ONNX model, which holds its weights in a graph. Use the model's safetensors or GGUF files.";
constexpr const char* kPickle =
    "a ZIP archive or a pickle, such as a PyTorch checkpoint. Convert it to safetensors.";
constexpr const char* kMlc =
    "part of an MLC (WebLLM) model. Use the safetensors or GGUF files that it was compiled from.";

/// Without a BOM and leading space.
std::string_view text_of(std::string_view start) {
  const std::string_view text = start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
}

/// A protobuf ModelProto starts with field 1, a small version number, and goes on with one of fields 2 to 8.
bool is_onnx(std::string_view start) {
  return start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] < 32 &&
         std::string_view("\x12\x1A\x22\x28\x32\x3A\x42").contains(start[2]);
}

const char* what_it_is(std::string_view start, std::string_view name) {
  const std::string_view text = text_of(start);
  if (is_web_page(start)) {
    return "an HTML or XML page, as servers send for a wrong path or a login. Use the URL of the raw "
           "file.";
  }
  if (text.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer, not the file itself. Run `git lfs pull`, or use a Hugging Face "
           "/resolve/ URL.";
  }
  if (starts_with_any(start, {"PK\3\4", "\x80\2", "\x80\3", "\x80\4", "\x80\5"})) return kPickle;
  if (is_onnx(start)) return kOnnx;
  if (start.starts_with("\x1F\x8B"))
    return "compressed with gzip. Unpack it, or serve it with Content-Encoding.";
  if (is_one_of(start.substr(0, 4), {"lmgg", "fmgg", "tjgg"}))
    return "in a GGML format older than GGUF. Convert it to GGUF.";
  // The files that hold the data of ONNX and MLC models have no header.
  if (const char* named = foreign_format(name); named != nullptr && named != kPickle) return named;
  return "not GGUF, safetensors, a safetensors index or a shard manifest. Check the URL or path.";
}

}  // namespace

Result<FileKind> sniff(std::string_view start, std::string_view name) {
  if (start.starts_with("GGUF")) return FileKind::Gguf;

  // The length of a safetensors header can begin with any character, but text has no zero bytes.
  const bool binary = start.substr(0, kSafetensorsLengthBytes).contains('\0');
  const std::string_view text = text_of(start);
  if (!binary && !start.empty() && (text.empty() || text.starts_with('{'))) return FileKind::Json;

  if (start.size() > kSafetensorsLengthBytes) {
    const std::string_view header = start.substr(kSafetensorsLengthBytes);
    const bool plausible_length = start.substr(4, 4).find_first_not_of('\0') == std::string_view::npos;
    if (header.starts_with("{\"") || (plausible_length && (header[0] == '{' || kSpace.contains(header[0])))) {
      return FileKind::Safetensors;
    }
  } else if (binary || start.size() < 4) {
    return truncated(start.size(), kSafetensorsLengthBytes + 2);
  }
  return fail_at(0, ErrorCode::NotAModel,
                 {"this is not a model that can be read: it is ", what_it_is(start, name)});
}

bool is_blank(std::string_view text) { return text_of(text).empty(); }

bool is_web_page(std::string_view start) { return text_of(start).starts_with('<'); }

const char* foreign_format(std::string_view name) {
  const std::string lower = to_lower(name);
  if (ends_with_any(lower, {".onnx", ".onnx.data"}) || lower.contains(".onnx_data")) return kOnnx;
  if (starts_with_any(lower, {"params_shard_", "mlc-chat-config.", "ndarray-cache.", "tensor-cache."}))
    return kMlc;
  if (ends_with_any(lower, {".pt", ".pth", ".ckpt", ".pkl"}) ||
      (lower.contains("pytorch_") && lower.contains(".bin")))
    return kPickle;
  return nullptr;
}

const char* foreign_format(Json root) {
  return root["records"].item(0)["dataPath"] || root["conv_template"] ? kMlc : nullptr;
}

}  // namespace tensorferry::format
