#include "dtype/dtype.h"

#include <algorithm>
#include <random>

#include "core/half.h"
#include "fixtures.h"

using namespace tensorferry;

namespace {

/// Calls `check(dtype, stored, expected)` for each type that decodes by itself. A missing fixture fails.
void for_each_fixture(auto check) {
  for (const Dtype& dtype : all_dtypes()) {
    if (dtype.kernel == nullptr || dtype.kind == DtypeKind::Codes) continue;
    const std::string name(dtype.name);
    CAPTURE(name);
    check(dtype, read_fixture("types/" + name + ".bin"), read_fixture<float>("types/" + name + ".f32"));
  }
}

}  // namespace

TEST_CASE("every type decodes to its reference's bits, from any alignment") {
  for_each_fixture([](const Dtype& dtype, std::vector<uint8_t> stored, const std::vector<float>& expected) {
    REQUIRE(dtype.byte_size(expected.size()) == stored.size());
    for (size_t shift = 0; shift < 4; ++shift) {
      std::vector<float> actual(expected.size());
      dtype.decode(stored.data() + shift, 0, actual.size(), actual.data());
      CHECK(first_difference(actual, expected) == expected.size());
      stored.insert(stored.begin(), 0);
      stored.shrink_to_fit();
    }
  });
}

TEST_CASE("any run of values decodes from only the blocks that hold it") {
  std::mt19937 random(1);
  for_each_fixture(
      [&](const Dtype& dtype, const std::vector<uint8_t>& stored, const std::vector<float>& expected) {
        for (int trial = 0; trial < 40; ++trial) {
          const size_t first = random() % 3000;
          std::vector<float> actual(1 + random() % 700);
          const std::vector<uint8_t> covering(stored.data(),
                                              stored.data() + dtype.covering_bytes(first + actual.size()));
          dtype.decode(covering.data(), first, actual.size(), actual.data());
          CHECK(first_difference(actual, std::span(expected).subspan(first, actual.size())) == actual.size());
        }
      });
}

TEST_CASE("all 65,536 half patterns widen exactly, as values and as scales") {
  const auto expected = read_fixture<float>("halves.f32");
  std::vector<uint16_t> halves(expected.size());
  std::vector<float> as_scales;
  for (size_t bits = 0; bits < halves.size(); ++bits) {
    halves[bits] = static_cast<uint16_t>(bits);
    const uint8_t block[34] = {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 8), 1};
    find_dtype("Q8_0")->decode(block, 0, 1, &as_scales.emplace_back());
  }
  std::vector<float> as_values(expected.size());
  find_dtype("F16")->decode(reinterpret_cast<const uint8_t*>(halves.data()), 0, halves.size(),
                            as_values.data());
  CHECK(first_difference(as_values, expected) == expected.size());
  CHECK(first_difference(as_scales, expected) == expected.size());
}

TEST_CASE("narrowing rounds as NumPy and ml_dtypes do") {
  const auto input = read_fixture<float>("narrowing/input.f32");
  for (const auto& [narrow, name, nan] : {std::tuple{&narrow_to_f16, "narrowing/f16.bin", 0x7E00},
                                          {&narrow_to_bf16, "narrowing/bf16.bin", 0x7FC0}}) {
    auto expected = read_fixture<uint16_t>(name);
    for (size_t i = 0; i < input.size(); ++i) expected[i] = std::isnan(input[i]) ? nan : expected[i];
    std::vector<uint16_t> actual(input.size());
    CHECK(narrow(input.data(), input.size(), actual.data()));
    CHECK(actual == expected);
  }
}

TEST_CASE("narrowing reports a finite value that becomes infinite, and only that") {
  uint16_t bits = 0;
  for (const float fits : {65519.99F, -65519.99F, INFINITY, NAN}) CHECK(narrow_to_f16(&fits, 1, &bits));
  for (const float overflows : {65520.0F, -1e38F}) CHECK_FALSE(narrow_to_f16(&overflows, 1, &bits));
}

TEST_CASE("types are found by id, by any case and by alias") {
  CHECK(std::ranges::count_if(all_dtypes(), [](const Dtype& d) { return d.ggml_id >= 0 && d.kernel; }) == 36);
  CHECK(find_ggml_dtype(4)->kind == DtypeKind::Retired);
  CHECK(find_ggml_dtype(43) == find_dtype("F8_E4M3"));
  CHECK(find_ggml_dtype(44) == nullptr);
  CHECK(find_dtype("q4_k_m") == find_ggml_dtype(12));
  CHECK(find_dtype("Q4") == nullptr);
}
