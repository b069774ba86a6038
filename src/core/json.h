// JSON in and out, on RapidJSON, with the limits and the null-safe access that untrusted input needs.
#pragma once

#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <memory>
#include <span>

#include "core/result.h"
#include "core/sizes.h"
#include "core/text.h"

namespace tensorferry {

/// A view of a value that may be absent. Looking into anything but an object gives an absent value.
class Json {
 public:
  struct Member;

  Json() = default;
  explicit Json(const rapidjson::Value& value) : value_(&value) {}

  /// Present and not null.
  explicit operator bool() const { return value_ != nullptr && !value_->IsNull(); }
  /// Linear in the number of members: walk large objects with member().
  Json operator[](std::string_view key) const;
  Json operator[](const char* key) const;
  /// This value if present, else `other`.
  [[nodiscard]] Json otherwise(Json other) const { return *this ? *this : other; }

  [[nodiscard]] bool is_object() const { return value_ != nullptr && value_->IsObject(); }
  [[nodiscard]] bool is_array() const { return value_ != nullptr && value_->IsArray(); }
  /// Each is 0 for a value of any other kind.
  [[nodiscard]] size_t member_count() const { return is_object() ? value_->MemberCount() : 0; }
  [[nodiscard]] size_t item_count() const { return is_array() ? value_->Size() : 0; }
  [[nodiscard]] Member member(size_t index) const;
  [[nodiscard]] Json item(size_t index) const;

  /// Empty unless this is a string.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] bool flag(bool fallback = false) const;
  [[nodiscard]] std::optional<double> number() const;
  /// A whole number from 0 to kMaxSize.
  [[nodiscard]] std::optional<uint64_t> size() const;
  /// An array of sizes, within the rank limit, whose product is a size too.
  [[nodiscard]] std::optional<Shape> shape() const;

 private:
  friend class JsonDocument;
  friend class JsonWriter;
  const rapidjson::Value* value_ = nullptr;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

/// Owns a text and the values parsed from it. It accepts a leading BOM, and NaN and Infinity as Python writes
/// them.
class JsonDocument {
 public:
  static Result<std::unique_ptr<JsonDocument>> parse(std::string text);
  /// A document of one value, which outlives the value's own.
  static std::unique_ptr<JsonDocument> copy_of(Json value);

  /// Parses nothing yet. The JSON begins at byte `start` of the text.
  explicit JsonDocument(std::string text, size_t start = 0);
  /// Parses about `bytes` more of the text, and says whether it is now done.
  Result<bool> parse_some(size_t bytes);

  /// Null until parsing is done.
  [[nodiscard]] Json root() const { return Json(document_); }

 private:
  class Builder;
  static constexpr size_t kInlineBytes = 2048;

  std::string text_;
  size_t start_;
  rapidjson::InsituStringStream stream_;
  rapidjson::Reader reader_;
  uint32_t values_ = 0;
  uint32_t depth_ = 0;
  alignas(8) char inline_values_[kInlineBytes];  ///< Spares small requests an allocation.
  rapidjson::MemoryPoolAllocator<> pool_;
  rapidjson::Document document_;
};

/// Writes values in order; inside an object, each follows its key(). Strings are not checked for UTF-8.
class JsonWriter {
 public:
  JsonWriter() : writer_(buffer_) {}

  JsonWriter& key(const char* name) { return text(name); }
  JsonWriter& text(const char* value);
  JsonWriter& text(std::string_view value);
  JsonWriter& size(uint64_t value);
  /// One that is not finite becomes null.
  JsonWriter& number(double value);
  JsonWriter& flag(bool value);
  JsonWriter& sizes(std::span<const uint64_t> values);
  JsonWriter& copy(Json value);
  /// Text that is already JSON.
  JsonWriter& raw(std::string_view json);
  JsonWriter& error(const Error& error);
  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();

  /// Writes the member unless `value` is empty.
  JsonWriter& optional_text(const char* name, std::string_view value);

  [[nodiscard]] std::string_view view() const { return {buffer_.GetString(), buffer_.GetSize()}; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_;
};

}  // namespace tensorferry
