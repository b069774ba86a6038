// The planner and the converter on random shapes, with inputs of exactly the stated sizes.
#include <random>

#include "core/text.h"
#include "fixtures.h"
#include "load_driver.h"

using namespace tensorferry;
using namespace tensorferry::steps;

namespace {

struct Random {
  uint64_t below(uint64_t limit) { return engine() % limit; }
  Data bytes(uint64_t count) {
    Data result(count);
    for (uint8_t& byte : result) byte = engine();
    return result;
  }

  std::mt19937_64 engine{1};
};

/// A stored matrix, and the values that it stands for.
struct Matrix {
  uint64_t rows = 0;
  uint64_t columns = 0;
  std::string fields;  ///< The request's `location` and `companions`.
  std::vector<Data> inputs;
  std::vector<float> values;
};

template <class T>
Data to_buffer(const std::vector<T>& values) {
  const Bytes bytes = bytes_of(std::span(values));
  return {bytes.begin(), bytes.end()};
}

std::string location_of(std::string_view dtype, uint64_t rows, uint64_t columns, std::string_view more = "") {
  return concat({R"("location":{"dtype":")", dtype, R"(","shape":[)", rows, ",", columns, "]", more, "}"});
}

Tensors tensors_of(std::string_view fields) {
  const auto document = JsonDocument::parse(concat({"{", fields, "}"}));
  REQUIRE(document);
  auto tensors = read_tensors((*document)->root());
  REQUIRE(tensors);
  return std::move(*tensors);
}

void check_values(const Matrix& matrix, const Config& config, const Selection& selection,
                  const std::vector<Range>& expected) {
  CAPTURE(matrix.fields);
  Load load(std::make_shared<Tensors>(tensors_of(matrix.fields)), config, {});
  REQUIRE(load.add({{{0, OutputChoice::F32}}}, selection));
  const auto outputs = run_steps(load, matrix.inputs);
  REQUIRE(outputs);
  Data joined;
  for (const Data& output : *outputs) joined.insert(joined.end(), output.begin(), output.end());
  std::vector<float> values;
  for (const Range run : expected)
    values.insert(values.end(), matrix.values.data() + run.first, matrix.values.data() + run.end());
  REQUIRE(joined.size() == values.size() * sizeof(float));
  size_t wrong = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto actual = tensorferry::load<float>(&joined[i * sizeof(float)]);
    const float wanted = values[i];
    wrong += actual != wanted && !(std::isnan(actual) && std::isnan(wanted));
  }
  CHECK(wrong == 0);
}

void check_selections(const Matrix& matrix, Random& random) {
  const uint64_t total = matrix.values.size();
  const uint64_t top = random.below(matrix.rows);
  const uint64_t height = random.below(matrix.rows - top + 1);
  const uint64_t first = random.below(total);
  const uint64_t count = random.below(total - first + 1);
  const uint64_t limit = matrix.columns * sizeof(float) * (1 + random.below(matrix.rows));
  const uint64_t width = matrix.columns;
  const Config to_array{.destination = Destination::Array};
  check_values(matrix, to_array, {}, {{0, total}});
  check_values(matrix, to_array, {.rows = {{{top, height}}}}, {{top * width, height * width}});
  check_values(matrix, to_array, {.elements = {{{first, count}}}}, {{first, count}});
  const Config split{.max_binding_bytes = round_up(limit, kBufferPadding), .split = true};
  check_values(matrix, split, {}, {{0, total}});

  std::vector<Range> rows;
  std::vector<Range> values;
  for (int i = 0; i < 5; ++i) {
    rows.push_back({random.below(matrix.rows), 1});
    values.push_back({rows.back().first * width, width});
  }
  check_values(matrix, split, {.rows = rows}, values);
}

/// A matrix of a fixture's blocks, in random order. Each run of `run` values starts a new block.
Matrix from_fixture(const Dtype& dtype, uint64_t rows, uint64_t columns, uint64_t run, Random& random) {
  const auto stored = read_fixture(concat({"types/", dtype.name, ".bin"}));
  const auto values = read_fixture<float>(concat({"types/", dtype.name, ".f32"}));
  Matrix matrix{.rows = rows, .columns = columns, .inputs = {{}}};
  while (matrix.values.size() < rows * columns) {
    const uint64_t block = random.below(values.size() / dtype.block_size);
    const uint8_t* bytes = &stored[block * dtype.block_bytes];
    matrix.inputs[0].insert(matrix.inputs[0].end(), bytes, bytes + dtype.block_bytes);
    const float* first = &values[block * dtype.block_size];
    matrix.values.insert(matrix.values.end(), first,
                         first + std::min<uint64_t>(dtype.block_size, run - matrix.values.size() % run));
  }
  matrix.fields = location_of(dtype.name, rows, columns, concat({R"(,"size":)", matrix.inputs[0].size()}));
  return matrix;
}

/// The `bits`-bit field of that index, counted from the lowest bit of `bytes`.
float field(const uint8_t* bytes, uint64_t index, uint32_t bits) {
  uint32_t value = 0;
  for (uint64_t i = 0, at = index * bits; i < bits; ++i, ++at) value |= (bytes[at / 8] >> at % 8 & 1U) << i;
  return static_cast<float>(value);
}

std::vector<float> random_scales(uint64_t count, Random& random) {
  std::vector<float> scales(count);
  for (float& scale : scales) scale = static_cast<float>(1 + random.below(999)) / 64;
  return scales;
}

/// Zero points as GPTQ's writers store them: 0x11111111 is taken from each word, borrows and all.
Data lowered(Data zeros) {
  for (size_t at = 0; at < zeros.size(); at += 4)
    store(&zeros[at], tensorferry::load<uint32_t>(&zeros[at]) - 0x11111111U);
  return zeros;
}

/// W4A16 or GPTQ, with zero points and a group index. GPTQ is the same layout, transposed.
Matrix grouped_nibbles(bool gptq, uint64_t outputs, uint64_t inputs, uint64_t group, Random& random) {
  const uint64_t groups = divide_up(inputs, group);
  const uint64_t input_words = divide_up(inputs, 8);
  const uint64_t output_words = divide_up(outputs, 8);
  const Data codes = random.bytes(outputs * input_words * 4);
  const Data zeros = random.bytes(output_words * groups * 4);
  const auto scales = random_scales(outputs * groups, random);
  std::vector<int32_t> index(inputs);
  for (int32_t& entry : index) entry = static_cast<int32_t>(random.below(groups));

  const auto place = [gptq](uint64_t output, uint64_t height, uint64_t input, uint64_t width) {
    return gptq ? input * height + output : output * width + input;
  };
  const auto described = [gptq](std::string_view dtype, uint64_t height, uint64_t width,
                                std::string_view more = "") {
    return location_of(dtype, gptq ? width : height, gptq ? height : width, more);
  };
  Matrix matrix{.rows = gptq ? inputs : outputs,
                .columns = gptq ? outputs : inputs,
                .inputs = {codes, to_buffer(scales), gptq ? lowered(zeros) : zeros, to_buffer(index)},
                .values = std::vector<float>(outputs * inputs)};
  for (uint64_t o = 0; o < outputs; ++o) {
    for (uint64_t i = 0; i < inputs; ++i) {
      const float code = field(&codes[4 * place(o, outputs, i / 8, input_words)], i % 8, 4);
      const float zero = field(&zeros[4 * place(o / 8, output_words, index[i], groups)], o % 8, 4);
      matrix.values[place(o, outputs, i, inputs)] =
          (code - zero) * scales[place(o, outputs, index[i], groups)];
    }
  }
  matrix.fields = concat({described(gptq ? "GPTQ" : "W4A16", outputs, inputs,
                                    concat({R"(,"storage":{"blockShape":[)", group, gptq ? ",1]}" : "]}"})),
                          R"(,"companions":{"scales":{)", described("F32", outputs, groups),
                          R"(},"zeroPoints":{)", described("I32", output_words, groups),
                          R"(},"groupIndex":{)", location_of("I32", 1, inputs), "}}"});
  return matrix;
}

/// MLX's affine codes, under a grid whose edge blocks may be partial.
Matrix affine_codes(uint32_t bits, uint64_t rows, uint64_t columns, Random& random) {
  const uint64_t height = 1 + random.below(4);
  const uint64_t width = 1 + random.below(40);
  const uint64_t grid_rows = divide_up(rows, height);
  const uint64_t grid_columns = divide_up(columns, width);
  const Data codes = random.bytes(rows * columns * bits / 8);
  const auto scales = random_scales(grid_rows * grid_columns, random);
  const auto biases = random_scales(scales.size(), random);
  Matrix matrix{.rows = rows, .columns = columns, .inputs = {codes, to_buffer(scales), to_buffer(biases)}};
  for (uint64_t i = 0; i < rows * columns; ++i) {
    const uint64_t cell = i / columns / height * grid_columns + i % columns / width;
    matrix.values.push_back(field(codes.data(), i, bits) * scales[cell] + biases[cell]);
  }
  const std::string grid = location_of("F32", grid_rows, grid_columns);
  matrix.fields = concat({location_of(concat({"AFFINE", bits}), rows, columns,
                                      concat({R"(,"storage":{"blockShape":[)", height, ",", width, "]}"})),
                          R"(,"companions":{"scales":{)", grid, R"(},"biases":{)", grid, "}}"});
  return matrix;
}

}  // namespace

TEST_CASE("any selection of any type has its fixture's values, though blocks cross rows") {
  Random random;
  for (const Dtype& dtype : all_dtypes()) {
    if (dtype.kind != DtypeKind::Float && dtype.kind != DtypeKind::Quantized) continue;
    for (int trial = 0; trial < 4; ++trial) {
      const uint64_t row_factor = uint64_t{1} << random.below(std::bit_width(dtype.block_size));
      const uint64_t rows = row_factor * (1 + random.below(5));
      const uint64_t columns = dtype.block_size / row_factor * (1 + random.below(5));
      check_selections(from_fixture(dtype, rows, columns, rows * columns, random), random);
    }
  }
}

TEST_CASE("padded and packed K-quants of any width drop their padding") {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const Dtype& dtype = *find_dtype(trial % 3 == 0 ? "Q6_K" : "Q4_K");
    const uint64_t rows = 1 + random.below(9);
    const uint64_t columns = 1 + random.below(700);
    // Where both packings have the same size, the padded one is meant.
    const bool packed = trial % 2 == 0 && divide_up(rows * columns, 256) < rows * divide_up(columns, 256);
    check_selections(from_fixture(dtype, rows, columns, packed ? rows * columns : columns, random), random);
  }
}

TEST_CASE("scaled codes of any shape follow their scheme's formula") {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const uint64_t rows = 1 + random.below(30);
    check_selections(
        grouped_nibbles(trial % 2 == 0, rows, 1 + random.below(90), 1 + random.below(40), random), random);
    check_selections(
        affine_codes(std::array{2, 3, 4, 5, 6, 8}[trial % 6], rows, 8 + 8 * random.below(9), random), random);
  }
}

TEST_CASE("a tensor of several steps keeps its values where a step ends inside a row") {
  Random random;
  for (const bool gptq : {false, true})
    check_selections(grouped_nibbles(gptq, 1031, 1043, 32, random), random);
  check_selections(from_fixture(*find_dtype("Q4_K"), 1000, 1153, 1153, random), random);
}

TEST_CASE("the steps of a tensor past 2^32 values are small, and cover it exactly") {
  const uint64_t rows = 1'100'000;
  const auto planned =
      plan(tensors_of(location_of("Q4_K", rows, 4096)), {{{.form = find_dtype("F16")}}}, {}, {});
  REQUIRE(planned);
  uint64_t next = 0;
  for (const Step& step : planned->steps) {
    const Range bytes = planned->needs(step)[0].bytes;
    require(step.position == 2 * next && bytes.first == next / 256 * 144 && bytes.count <= 2 * kMiB);
    next += step.source.count;
  }
  CHECK(next == rows * 4096);
}
