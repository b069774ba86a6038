// What every fuzz target checks, beyond the sanitizers.
#pragma once

#include <cstdlib>

#include "../cpp/format_driver.h"

namespace tensorferry::format {

/// An input holds several files, with this between them. scripts/fuzz.mjs joins the seeds with it.
inline constexpr std::string_view kSeparator = "|NEXT|";

inline std::vector<std::string> split_input(const uint8_t* data, size_t size) {
  std::string_view rest = as_text({data, size});
  std::vector<std::string> parts;
  for (size_t end = 0; (end = rest.find(kSeparator)) != std::string_view::npos;
       rest.remove_prefix(end + kSeparator.size())) {
    parts.emplace_back(rest.substr(0, end));
  }
  parts.emplace_back(rest);
  return parts;
}

/// Puts the length before a header, which mutation would almost never keep right.
inline std::string with_length(const std::string& header) {
  std::string file(sizeof(uint64_t), '\0');
  store<uint64_t>(file.data(), header.size());
  return file + header;
}

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline void check_tensor(const Tensor& tensor, const Catalog& catalog) {
  require(element_count(tensor.shape) && checked_add(tensor.offset, tensor.size.value_or(0)));
  require((tensor.size && tensor.dtype != nullptr) || tensor.has_problem());
  require(tensor.file < catalog.shards.size());
  for (const CompanionRef& companion : tensor.extra().companions)
    require(companion.tensor < catalog.tensors.stored_count);
}

/// A model opens in large chunks if and only if it does in small ones, with the same sound tensors.
inline void check_model(MemoryModel model) {
  const auto whole = read_model(model);
  model.surplus = [step = uint64_t{0}]() mutable { return ++step * 37 % 101; };
  const auto chunked = read_model(model);
  require(whole.has_value() == chunked.has_value());
  if (!whole) return require(!whole.error().message.empty());

  const Catalog& catalog = (*whole)->catalog();
  for (const Tensor& tensor : catalog.tensors.all) check_tensor(tensor, catalog);
  require(describe(model, **whole) == describe(model, **chunked));
}

}  // namespace tensorferry::format
