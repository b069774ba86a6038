#include "format/sniff.h"

#include "core/text.h"
#include "format/safetensors.h"

namespace tensorferry::format {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

const char* what_it_is(std::string_view start, std::string_view text) {
  if (text.starts_with('<')) {
    return "it is an HTML or XML page, as servers send for a wrong path or a login. Use the URL of the raw "
           "file.";
  }
  if (text.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not the file itself. Run `git lfs pull`, or use a Hugging Face "
           "/resolve/ URL.";
  }
  if (start.starts_with("PK\3\4") || start.starts_with("\x80\2")) {
    return "it is a ZIP archive or a pickle, such as a PyTorch checkpoint. Convert it to safetensors.";
  }
  if (start.starts_with("\x1F\x8B"))
    return "it is compressed with gzip. Unpack it, or serve it with Content-Encoding.";
  if (is_one_of(start.substr(0, 4), {"lmgg", "fmgg", "tjgg"}))
    return "it is in a GGML format older than GGUF. Convert it to GGUF.";
  return "it is not GGUF, safetensors, a safetensors index or a shard manifest. Check the URL or path.";
}

}  // namespace

Result<FileKind> sniff(std::string_view start) {
  if (start.starts_with("GGUF")) return FileKind::Gguf;

  // The length of a safetensors header can begin with any character, but text has no zero bytes.
  const bool binary = start.substr(0, kSafetensorsLengthBytes).contains('\0');
  std::string_view text = start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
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
  return fail_at(0, ErrorCode::NotAModel, {"this is not a model: ", what_it_is(start, text)});
}

}  // namespace tensorferry::format
