// Decodes one Q8_0 block with the native library.
#include <tensorferry.h>

#include <array>
#include <cstdio>
#include <string>

int main() {
  constexpr uint32_t kType = 8;
  // The scale 0.5 as a little-endian half, then 32 signed codes.
  const std::array<uint8_t, 34> block = {0x00, 0x38, 1, 2, 3, 0xFF};
  std::array<float, 32> values{};

  const auto status = tensorferry::decode(kType, block.data(), block.size(), values.data(), values.size());
  if (status != tensorferry::DecodeStatus::Ok) return 1;

  const std::string name(tensorferry::type_name(kType));
  const auto million =
      static_cast<unsigned long long>(tensorferry::type_byte_size(kType, 1'000'000).value_or(0));
  std::printf("%s: %g %g %g %g; a million values take %llu bytes\n", name.c_str(), values[0], values[1],
              values[2], values[3], million);
  return values[2] == 1.5F && values[3] == -0.5F ? 0 : 1;
}
