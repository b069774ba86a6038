#include <thread>

#include "fixtures.h"
#include "tensorferry.h"

using namespace tensorferry;

constexpr uint32_t kQ4Zero = 2;
constexpr uint32_t kQ8Zero = 8;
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

TEST_CASE("native quantizing gives ggml's bytes, for any number of blocks") {
  const auto values = read_fixture<float>("quantizing/input.f32");
  for (const uint32_t type : {kQ4Zero, kQ8Zero}) {
    const auto expected = read_fixture("quantizing/" + std::string(type_name(type)) + ".bin");
    for (size_t count = 0; count <= values.size(); count += 32) {
      // Exactly sized, so that ASan sees a read or write past either end.
      const std::vector<float> input(values.data(), values.data() + count);
      std::vector<uint8_t> stored(*type_byte_size(type, count));
      REQUIRE(encode(type, input.data(), count, stored.data(), stored.size()) == EncodeStatus::Ok);
      REQUIRE(std::equal(stored.begin(), stored.end(), expected.begin()));
    }
  }
}

TEST_CASE("native encoding names what it refuses") {
  std::vector<float> values(32);
  std::vector<uint8_t> stored(34);
  CHECK(encode(kQ4K, values.data(), 32, stored.data(), 34) == EncodeStatus::UnsupportedType);
  CHECK(encode(999, values.data(), 32, stored.data(), 34) == EncodeStatus::UnsupportedType);
  CHECK(encode(kQ8Zero, values.data(), 31, stored.data(), 34) == EncodeStatus::PartialBlock);
  CHECK(encode(kQ8Zero, values.data(), 32, stored.data(), 33) == EncodeStatus::SizeMismatch);
  CHECK(encode(kQ8Zero, values.data(), 32, nullptr, 34) == EncodeStatus::NullPointer);
  values[31] = NAN;
  CHECK(encode(kQ8Zero, values.data(), 32, stored.data(), 34) == EncodeStatus::Unstorable);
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
