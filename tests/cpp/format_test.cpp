#include <filesystem>
#include <random>

#include "fixtures.h"
#include "format_driver.h"
#include "scheme/scale_grid.h"

using namespace tensorferry;
using namespace tensorferry::format;
using namespace tensorferry::scheme;

namespace {

MemoryModel fixture_model(const std::string& name) {
  MemoryModel model;
  for (const auto& entry : std::filesystem::directory_iterator(fixture_path("models/" + name))) {
    const std::string file = entry.path().filename();
    if (!file.starts_with("expected."))
      model.files[file] = as_text(read_fixture(concat({"models/", name, "/", file})));
  }
  return model;
}

std::string described(const MemoryModel& model) {
  const auto reader = read_model(model);
  REQUIRE_MESSAGE(reader.has_value(), (reader ? "" : reader.error().message));
  return describe(model, **reader);
}

}  // namespace

TEST_CASE("any chunking of any fixture gives the same model") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const auto& folder : std::filesystem::directory_iterator(fixture_path("models"))) {
    CAPTURE(folder.path());
    MemoryModel model = fixture_model(folder.path().filename());
    const std::string expected = described(model);
    for (const uint64_t limit : {1, 2, 9, 70, 1000}) {
      model.surplus = [&] { return random() % limit; };
      CHECK(described(model) == expected);
    }
  }
}

TEST_CASE("a header cut at any byte is an error, whether or not the size is known") {
  for (const char* name : {"gguf-mixed", "gguf-big-endian", "ollama-uniform", "fp8-block"}) {
    CAPTURE(name);
    MemoryModel model = fixture_model(name);
    auto opened = read_model(model);
    REQUIRE(opened);
    const auto& reader = *opened;
    std::string& file = model.files[reader->files().entry().path];
    for (size_t size =
             std::min<size_t>(reader->files().entry().header_bytes(), file.find_last_not_of('\n') + 1);
         size-- > 0;) {
      CAPTURE(size);
      file.resize(size);
      for (const bool known : {true, false}) {
        model.sizes_known = known;
        const auto cut = read_model(model);
        REQUIRE_FALSE(cut.has_value());
        // JSON that ends inside a token cannot be told from JSON that is broken there.
        if (reader->files().entry().kind != FileKind::Json) REQUIRE(cut.error().code == ErrorCode::Truncated);
      }
    }
  }
}

TEST_CASE("a changed byte gives a model or an error, within the sanitizers' rules") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  size_t opened = 0;
  size_t refused = 0;
  for (const char* name :
       {"gguf-mixed", "gguf-split", "ct-w4a16", "mlx-modes", "gptq", "fp8-block", "manifest"}) {
    const MemoryModel original = fixture_model(name);
    for (int round = 0; round < 150; ++round) {
      MemoryModel model = original;
      auto file = std::prev(model.files.end(), static_cast<ptrdiff_t>(1 + random() % model.files.size()));
      if (file->first.ends_with(".bin")) file = model.files.begin();
      char& byte = file->second[random() % std::min<size_t>(file->second.size(), 2000)];
      byte = static_cast<char>(byte ^ (1 << random() % 8));
      if (const auto reader = read_model(model)) {
        CHECK_FALSE(describe(model, **reader).empty());
        ++opened;
      } else {
        ++refused;
      }
    }
  }
  CHECK(opened > 100);
  CHECK(refused > 100);
}

TEST_CASE("the headers of all shards together have a limit") {
  std::string endless(sizeof(uint64_t), '\0');
  store<uint64_t>(endless.data(), 120 * kMiB);
  endless += '{';
  endless.resize(kMiB / 4, ' ');

  ModelReader reader;
  REQUIRE(reader.start({.entry = "index"}));
  const std::string index = R"({"weight_map": {"a": "a", "b": "b", "c": "c"}})";
  REQUIRE(reader.supply(0, bytes_of(std::span(index)), {.size = index.size()}));
  REQUIRE(reader.files().entry().parse_some());
  do {
    REQUIRE(reader.advance());
  } while (reader.files().round.empty());
  Status status;
  for (size_t turn = 0; status; ++turn) {
    const size_t file = reader.files().round.at(turn % 3);
    status = reader.supply(file, bytes_of(std::span(endless)).first(reader.files()[file].next_read()->length),
                           {.size = 120 * kMiB + 8});
  }
  CHECK(status.error().code == ErrorCode::LimitExceeded);
  CHECK(status.error().message.contains("all of a model's headers"));
}

TEST_CASE("shard names have any first number and count of digits") {
  const auto name = ShardName::parse("a-of-b-00002-of-00012.gguf");
  REQUIRE(name);
  CHECK(name->number == 2);
  CHECK(name->with_number(12) == "a-of-b-00012-of-00012.gguf");
  CHECK(name->without_numbers() == "a-of-b.gguf");
  CHECK_FALSE(name->unpadded(1));
  CHECK(ShardName::parse("m-00000-of-00002.gguf")->with_number(1) == "m-00001-of-00002.gguf");
  CHECK(ShardName::parse("m-00001-of-000163.x")->with_number(163) == "m-00163-of-000163.x");
  CHECK(ShardName::parse("m_1_of_61.x")->with_number(10) == "m_10_of_61.x");
  CHECK(ShardName::parse("m-10-of-61.x")->unpadded(1) == "m-1-of-61.x");
  for (const char* other : {"m.gguf", "m-00003-of-00002.gguf", "m-0-of-0", "m-00001-of-", "best-of-3.gguf",
                            "m-1-of-2/m.gguf", "m-1-of-4294967297", "m-1-of-65536"}) {
    CHECK_FALSE(ShardName::parse(other));
  }
}

TEST_CASE("files in a subfolder are found beside the entry") {
  MemoryModel model;
  for (const auto& [name, content] : fixture_model("fp8-block").files)
    model.files["nested/" + name] = content;
  model.files["nested/deeper/model.safetensors"] = "ignored";
  const std::string description = described(model);
  CHECK(description.contains("nested/model-00002-of-00002.safetensors"));
  CHECK_FALSE(description.contains("problem"));
}

TEST_CASE("a scale grid is accepted only when it has one meaning") {
  const std::vector<Block> stated = {
      {.rows = 128, .columns = 128}, {.rows = 1, .columns = 96}, {.rows = 1, .columns = 100}};
  CHECK(scale_block({4, 300, 200}, {}, {}) == Shape{});
  CHECK(scale_block({4, 300, 200}, {4}, {}) == Shape{300, 200});
  CHECK(scale_block({4, 300, 200}, {4, 300}, {}) == Shape{200});
  CHECK(scale_block({4, 300, 200}, {4, 1, 200}, {}) == Shape{300, 1});
  CHECK(scale_block({4, 300, 200}, {4, 3, 2}, stated) == Shape{128, 128});
  CHECK(scale_block({300, 200}, {300, 3}, stated) == Shape{96});
  CHECK_FALSE(scale_block({4, 300, 200}, {4, 3, 2}, {}));
  CHECK_FALSE(scale_block({4, 300, 200}, {3, 2}, stated));
  CHECK_FALSE(scale_block({300, 190}, {300, 2}, stated));
}
