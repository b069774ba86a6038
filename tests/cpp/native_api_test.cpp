#include <thread>

#include "fixtures.h"
#include "tensorferry.h"

using namespace tensorferry;

constexpr uint32_t kQ4K = 12;

TEST_CASE("the native API names and sizes types, without wrapping") {
  CHECK(type_name(kQ4K) == "Q4_K");
  CHECK(type_name(5) == "Q4_3");
  CHECK(type_name(999).empty());
  CHECK_FALSE(type_supported(5));
  CHECK(type_byte_size(kQ4K, uint64_t{1} << 40) == uint64_t{144} << 32);
  CHECK_FALSE(type_byte_size(kQ4K, 255));
  CHECK_FALSE(type_byte_size(0, uint64_t{1} << 62));
}

TEST_CASE("a refused native decode writes nothing") {
  const auto stored = read_fixture("types/Q4_K.bin");
  const std::vector<float> untouched(256, 7);
  auto out = untouched;
  CHECK(decode(5, stored.data(), 144, out.data(), 256) == DecodeStatus::UnsupportedType);
  CHECK(decode(kQ4K, stored.data(), 144, out.data(), 255) == DecodeStatus::PartialBlock);
  CHECK(decode(kQ4K, stored.data(), 143, out.data(), 256) == DecodeStatus::SizeMismatch);
  CHECK(decode(kQ4K, nullptr, 144, out.data(), 256) == DecodeStatus::NullPointer);
  CHECK(out == untouched);
}

TEST_CASE("threads decode at once") {
  constexpr uint32_t kIq2S = 22;
  const auto stored = read_fixture("types/IQ2_S.bin");
  const auto expected = read_fixture<float>("types/IQ2_S.f32");
  std::vector results(4, std::vector<float>(expected.size()));
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (auto& out : results) {
    threads.emplace_back([&] { decode(kIq2S, stored.data(), stored.size(), out.data(), out.size()); });
  }
  for (auto& thread : threads) thread.join();
  for (const auto& out : results) CHECK(first_difference(out, expected) == expected.size());
}
