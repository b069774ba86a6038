#include "format/shard_name.h"

#include <charconv>

#include "core/limits.h"
#include "core/result.h"

namespace tensorferry::format {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool parse_number(std::string_view digits, uint32_t& number) {
  return std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
}

}  // namespace

std::optional<ShardName> ShardName::parse(std::string_view path) {
  size_t of = path.rfind("-of-");
  if (of == std::string_view::npos) of = path.rfind("_of_");
  if (of == std::string_view::npos || path.substr(of).contains('/')) return std::nullopt;
  const size_t start = path.substr(0, of).find_last_not_of(kDigits) + 1;
  const size_t end = std::min(path.find_first_not_of(kDigits, of + 4), path.size());
  ShardName name{.before = path.substr(0, start),
                 .after = path.substr(of),
                 .ending = path.substr(end),
                 .digits = of - start};
  if (!parse_number(path.substr(start), name.number) || !parse_number(path.substr(of + 4), name.count) ||
      name.count == 0 || name.count > limits::kShards || name.number > name.count) {
    return std::nullopt;
  }
  return name;
}

std::string ShardName::with_number(uint32_t other) const {
  const std::string text = concat({other});
  return concat({before, std::string(digits - std::min(digits, text.size()), '0'), text, after});
}

std::optional<std::string> ShardName::unpadded(uint32_t other) const {
  if (concat({number}).size() < digits || concat({other}).size() >= digits) return std::nullopt;
  return concat({before, other, after});
}

std::string ShardName::without_numbers() const {
  return concat({before.substr(0, before.find_last_not_of("-_.") + 1), ending});
}

std::vector<uint32_t> missing_numbers(const std::vector<bool>& present) {
  std::vector<uint32_t> missing;
  for (uint32_t number = 1; number < present.size() - (present[0] ? 1 : 0); ++number) {
    if (!present[number]) missing.push_back(number);
  }
  return missing;
}

}  // namespace tensorferry::format
