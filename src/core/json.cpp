#include "core/json.h"

#include <charconv>
#include <cmath>

#include "core/limits.h"
#include "core/number_text.h"

namespace tensorferry {
namespace {

constexpr unsigned kParseFlags =
    rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes the names of a handler's functions.

/// A handler must take every kind of number. Here all are doubles, as in JavaScript.
struct NoIntegers {
  static bool Int(int /*value*/) { return false; }
  static bool Uint(unsigned /*value*/) { return false; }
  static bool Int64(int64_t /*value*/) { return false; }
  static bool Uint64(uint64_t /*value*/) { return false; }
};

double parse_number(const char* text, unsigned length) {
  uint64_t whole = 0;
  const bool is_short_and_whole =
      length <= 15 && std::from_chars(text, text + length, whole).ptr == text + length;
  return is_short_and_whole ? static_cast<double>(whole) : tf_parse_number(text, length);
}

/// Builds a document, and stops the parser before nesting or the number of values passes its limit.
class LimitedBuilder : public NoIntegers {
 public:
  explicit LimitedBuilder(rapidjson::Document& document) : document_(document) {}

  bool Null() { return count() && document_.Null(); }
  bool Bool(bool value) { return count() && document_.Bool(value); }
  bool Double(double value) { return count() && document_.Double(value); }
  bool RawNumber(const char* text, unsigned length, bool /*copy*/) {
    return Double(parse_number(text, length));
  }
  bool String(const char* text, unsigned length, bool copy) {
    return count() && document_.String(text, length, copy);
  }
  bool Key(const char* text, unsigned length, bool copy) { return String(text, length, copy); }
  bool StartObject() { return enter() && document_.StartObject(); }
  bool StartArray() { return enter() && document_.StartArray(); }
  bool EndObject(unsigned members) { return leave() && document_.EndObject(members); }
  bool EndArray(unsigned items) { return leave() && document_.EndArray(items); }

 private:
  bool count() { return ++values_ <= limits::kJsonValues; }
  bool enter() { return count() && ++depth_ <= limits::kNesting; }
  bool leave() { return depth_-- > 0; }

  rapidjson::Document& document_;
  uint32_t values_ = 0;
  uint32_t depth_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Json Json::operator[](std::string_view key) const {
  if (!is_object()) return {};
  for (const auto& entry : value_->GetObject()) {
    if (entry.name.GetStringLength() == key.size() && Json(entry.name).text() == key)
      return Json(entry.value);
  }
  return {};
}

[[gnu::noinline]] Json Json::operator[](const char* key) const { return (*this)[std::string_view(key)]; }

Json::Member Json::member(size_t index) const {
  const auto& entry = value_->MemberBegin()[static_cast<ptrdiff_t>(index)];
  return {.key = Json(entry.name).text(), .value = Json(entry.value)};
}

Json Json::item(size_t index) const { return index < item_count() ? Json(value_->Begin()[index]) : Json(); }

std::string_view Json::text() const {
  if (value_ == nullptr || !value_->IsString()) return {};
  return {value_->GetString(), value_->GetStringLength()};
}

bool Json::flag(bool fallback) const {
  return value_ != nullptr && value_->IsBool() ? value_->GetBool() : fallback;
}

std::optional<double> Json::number() const {
  if (value_ == nullptr || !value_->IsDouble()) return std::nullopt;
  return value_->GetDouble();
}

std::optional<uint64_t> Json::size() const {
  const double value = number().value_or(-1);
  if (value < 0 || value > static_cast<double>(kMaxSize) || value != std::floor(value)) return std::nullopt;
  return static_cast<uint64_t>(value);
}

std::optional<Shape> Json::shape() const {
  if (!is_array() || item_count() > limits::kRank) return std::nullopt;
  Shape shape(item_count());
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = item(i).size().value_or(kMaxSize + 1);
  if (!element_count(shape)) return std::nullopt;
  return shape;
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the pool initialises what it hands out.
JsonDocument::JsonDocument(std::string text)
    : text_(std::move(text)), pool_(inline_values_, kInlineBytes), document_(&pool_) {}

Result<std::unique_ptr<JsonDocument>> JsonDocument::parse(std::string text) {
  auto parsed = std::make_unique<JsonDocument>(std::move(text));
  const size_t start = parsed->text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  rapidjson::ParseResult outcome;
  auto generate = [&](rapidjson::Document& document) {
    LimitedBuilder builder(document);
    rapidjson::InsituStringStream stream(parsed->text_.data() + start);
    outcome = rapidjson::Reader().Parse<kParseFlags>(stream, builder);
    return !outcome.IsError();
  };
  parsed->document_.Populate(generate);
  if (!outcome.IsError()) return parsed;

  const uint64_t offset = start + outcome.Offset();
  if (outcome.Code() == rapidjson::kParseErrorTermination) {
    return fail_at(offset, ErrorCode::LimitExceeded,
                   {"the JSON nests deeper than ", limits::kNesting, " levels or holds more than ",
                    limits::kJsonValues, " values."});
  }
  return fail_at(offset, offset >= parsed->text_.size() ? ErrorCode::Truncated : ErrorCode::Malformed,
                 {"the JSON is broken or cut short at its byte ", offset, ". Download or export it again."});
}

JsonWriter& JsonWriter::text(std::string_view value) {
  writer_.String(value.empty() ? "" : value.data(), static_cast<rapidjson::SizeType>(value.size()));
  return *this;
}

JsonWriter& JsonWriter::size(uint64_t value) {
  char text[20];
  return raw({text, std::to_chars(text, std::end(text), value).ptr});
}

[[gnu::noinline]] JsonWriter& JsonWriter::text(const char* value) { return text(std::string_view(value)); }

JsonWriter& JsonWriter::flag(bool value) {
  writer_.Bool(value);
  return *this;
}

JsonWriter& JsonWriter::sizes(std::span<const uint64_t> values) {
  begin_array();
  for (const uint64_t value : values) size(value);
  return end_array();
}

JsonWriter& JsonWriter::copy(Json value) {
  if (value.is_object()) {
    begin_object();
    for (size_t i = 0; i < value.member_count(); ++i) text(value.member(i).key).copy(value.member(i).value);
    return end_object();
  }
  if (value.is_array()) {
    begin_array();
    for (size_t i = 0; i < value.item_count(); ++i) copy(value.item(i));
    return end_array();
  }
  if (value && value.value_->IsString()) return text(value.text());
  if (value && value.value_->IsBool()) return flag(value.flag());
  const double number = value.number().value_or(NAN);
  char digits[32];
  return raw(std::isfinite(number) ? std::string_view(digits, tf_format_number(number, digits)) : "null");
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  writer_.RawValue(json.data(), json.size(), rapidjson::kObjectType);
  return *this;
}

JsonWriter& JsonWriter::error(const Error& error) {
  begin_object().key("code").text(error_code_name(error.code)).key("message").text(error.message);
  optional_text("file", error.file).optional_text("tensor", error.tensor);
  if (error.offset) key("offset").size(*error.offset);
  return end_object();
}

JsonWriter& JsonWriter::begin_object() {
  writer_.StartObject();
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  writer_.EndObject();
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  writer_.StartArray();
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  writer_.EndArray();
  return *this;
}

JsonWriter& JsonWriter::optional_text(const char* name, std::string_view value) {
  return value.empty() ? *this : key(name).text(value);
}

}  // namespace tensorferry
