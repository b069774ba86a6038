#include "core/json.h"

#include <charconv>
#include <cmath>

#include "core/limits.h"
#include "core/number_text.h"

namespace tensorferry {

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

std::unique_ptr<JsonDocument> JsonDocument::copy_of(Json value) {
  auto copy = std::make_unique<JsonDocument>("");
  if (value) copy->document_.CopyFrom(*value.value_, copy->pool_, /*copyConstStrings=*/true);
  return copy;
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
  return number(value.number().value_or(NAN));
}

JsonWriter& JsonWriter::number(double value) {
  char digits[32];
  return raw(std::isfinite(value) ? std::string_view(digits, tf_format_number(value, digits)) : "null");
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
