// JsonDocument. This runs for each byte of a header, so it is built for speed.
#include <charconv>

#include "core/json.h"
#include "core/limits.h"
#include "core/number_text.h"

namespace tensorferry {
namespace {

constexpr unsigned kParseFlags =
    rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;

double parse_number(const char* text, unsigned length) {
  uint64_t whole = 0;
  const bool is_short_and_whole =
      length <= 15 && std::from_chars(text, text + length, whole).ptr == text + length;
  return is_short_and_whole ? static_cast<double>(whole) : tf_parse_number(text, length);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes the names of a handler's functions.

/// Builds the document, and stops the parser before nesting or the number of values passes its limit.
class JsonDocument::Builder {
 public:
  explicit Builder(JsonDocument& owner) : owner_(owner), document_(owner.document_) {}

  bool Null() { return count() && document_.Null(); }
  bool Bool(bool value) { return count() && document_.Bool(value); }
  bool Double(double value) { return count() && document_.Double(value); }
  bool RawNumber(const char* text, unsigned length, bool /*copy*/) {
    return Double(parse_number(text, length));
  }
  bool String(const char* text, unsigned length, bool /*copy*/) {
    return count() && document_.String(text, length, false);
  }
  bool Key(const char* text, unsigned length, bool copy) { return String(text, length, copy); }
  bool StartObject() { return enter() && document_.StartObject(); }
  bool StartArray() { return enter() && document_.StartArray(); }
  bool EndObject(unsigned members) { return leave() && document_.EndObject(members); }
  bool EndArray(unsigned items) { return leave() && document_.EndArray(items); }

  // A handler must take every kind of number, but here all are doubles, as in JavaScript.
  static bool Int(int /*value*/) { return false; }
  static bool Uint(unsigned /*value*/) { return false; }
  static bool Int64(int64_t /*value*/) { return false; }
  static bool Uint64(uint64_t /*value*/) { return false; }

 private:
  bool count() { return ++owner_.values_ <= limits::kJsonValues; }
  bool enter() { return count() && ++owner_.depth_ <= limits::kNesting; }
  bool leave() { return owner_.depth_-- > 0; }

  JsonDocument& owner_;
  rapidjson::Document& document_;
};
// NOLINTEND(readability-identifier-naming)

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the pool initialises what it hands out.
JsonDocument::JsonDocument(std::string text, size_t start)
    : text_(std::move(text)),
      start_(start),
      stream_(text_.data() + start),
      pool_(inline_values_, kInlineBytes),
      document_(&pool_) {
  if (std::string_view(text_).substr(start).starts_with("\xEF\xBB\xBF")) stream_.src_ += 3;
  reader_.IterativeParseInit();
}

Result<bool> JsonDocument::parse_some(size_t bytes) {
  Builder builder(*this);
  const size_t from = stream_.Tell();
  while (!reader_.IterativeParseComplete() && reader_.IterativeParseNext<kParseFlags>(stream_, builder)) {
    if (stream_.Tell() - from >= bytes && !reader_.IterativeParseComplete()) return false;
  }
  if (!reader_.HasParseError()) {
    // The builder has left the root on the document's stack, from which this takes it.
    auto built = [](rapidjson::Document& /*document*/) { return true; };
    document_.Populate(built);
    return true;
  }
  const uint64_t offset = reader_.GetErrorOffset();
  if (reader_.GetParseErrorCode() == rapidjson::kParseErrorTermination) {
    return fail_at(offset, ErrorCode::LimitExceeded,
                   {"the JSON nests deeper than ", limits::kNesting, " levels or holds more than ",
                    limits::kJsonValues, " values."});
  }
  return fail_at(offset, start_ + offset >= text_.size() ? ErrorCode::Truncated : ErrorCode::Malformed,
                 {"the JSON is broken or cut short at its byte ", offset, ". Download or export it again."});
}

Result<std::unique_ptr<JsonDocument>> JsonDocument::parse(std::string text) {
  auto document = std::make_unique<JsonDocument>(std::move(text));
  TF_CHECK(document->parse_some(SIZE_MAX));
  return document;
}

}  // namespace tensorferry
