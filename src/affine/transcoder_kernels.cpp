#include <algorithm>

#include "affine/packing_kernels.h"
#include "affine/transcoder.h"

namespace tensorferry {
namespace {

/// The values of some codes are `code * scale + bias`.
struct Line {
  /// The line for codes that have had `lowest` taken off.
  [[nodiscard]] Line from(int lowest) const { return {scale, static_cast<float>(lowest) * scale + bias}; }
  /// The line whose codes are the values of `inner`.
  [[nodiscard]] Line after(Line inner) const { return {inner.scale * scale, inner.bias * scale + bias}; }

  float scale;
  float bias;
};

/// The line of a cell of one of the grid's rows, for codes that have had `lowest` taken off.
Line line_of(const ScaleGrid& grid, size_t row, size_t cell_in_row, int lowest) {
  const size_t cell = grid.row_cells[row] + cell_in_row;
  const float zero = grid.zeros.empty() ? grid.zero : grid.zeros[cell];
  const float factor = grid.row_factors.empty() ? grid.factor : grid.row_factors[row];
  const float bias =
      (static_cast<float>(lowest) - zero) * grid.scales[cell] + (grid.biases.empty() ? 0 : grid.biases[cell]);
  return {grid.scales[cell] * factor, bias * factor};
}

}  // namespace

/// One call's work. Rows are counted from the band's first.
struct AffineTranscoder::Band {
  Status transcode() {
    if (storage.scaling) {
      TF_CHECK(storage.scaling->read_grid(inputs, storage.has_rows() ? rows : Range{0, 1}, self.stored_,
                                          self.grid_));
      TF_CHECK(check_groups_in_order());
    }
    source.fetch(inputs, {rows.first * source.columns, rows.count * source.columns}, self.stored_);
    if (layout.transposes) {
      transpose();
    } else {
      keep_rows();
    }
    return {};
  }

  /// The settings said that the group index changes nothing, and the layout rests on that.
  [[nodiscard]] Status check_groups_in_order() const {
    const Scaling& scaling = *storage.scaling;
    const ScaleGrid& grid = self.grid_;
    bool in_order = true;
    for (size_t i = 0; i < grid.column_groups.size(); ++i)
      in_order &= grid.column_groups[i] == i / layout.group_size;
    for (size_t i = 0; layout.transposes && i < grid.row_cells.size(); ++i) {
      in_order &=
          grid.cell_rows.first + grid.row_cells[i] / scaling.grid_columns == scaling.grid_row(rows.first + i);
    }
    if (in_order) return {};
    return fail(ErrorCode::Malformed,
                {"its group index is shuffled, although its settings say that it is not, so it "
                 "has no affine form. Check config.json, or load it as 'raw'."});
  }

  void keep_rows() {
    for (const AffinePart part : {AffinePart::Codes, AffinePart::Scales, AffinePart::Biases})
      start_tile(part, rows, {0, layout.row_bytes(part)});
    const size_t row_bytes = layout.row_bytes(AffinePart::Codes);
    for (size_t row = 0; row < rows.count; ++row) {
      uint8_t* codes = integers.group_size != 0 ? unpack_blocks(row) : unpack_codes_and_cells(row);
      std::fill_n(codes + source.columns, kPackingSlack, 0);
      if (layout.bits == 4) pack_nibbles(codes, source.columns, codes);
      std::memcpy(bytes(AffinePart::Codes) + row * row_bytes, codes, row_bytes);
    }
  }

  /// For a type with scales of its own: writes the row's lines, and returns its unsigned codes.
  uint8_t* unpack_blocks(size_t row) {
    constexpr size_t kRun = UnpackedBlocks::kRun;
    const Dtype& dtype = *source.dtype;
    const size_t skip =
        source.order == PackedMatrix::Order::Flat ? elements(row).first % dtype.block_size : 0;
    const size_t blocks = divide_up(skip + source.columns, dtype.block_size);
    const size_t runs = blocks * dtype.block_size / kRun;
    self.codes_.resize(runs * kRun + 2 * kPackingSlack);
    self.floats_.resize(2 * runs);
    const UnpackedBlocks unpacked{self.codes_.data(), self.floats_.data(), self.floats_.data() + runs};
    dtype.kernel->unpack(stored(row), blocks, unpacked);

    const UnpackedBlocks own = unpacked + skip;
    const Line outer = storage.scaling ? cell_line(row, 0, 0) : Line{1, 0};
    const size_t runs_per_group = integers.group_size / kRun;
    for (size_t group = 0; group < groups; ++group) {
      const Line line{own.scales[group * runs_per_group], own.offsets[group * runs_per_group]};
      write_line(row * groups + group, outer.after(line.from(integers.lowest)));
    }
    make_unsigned(own.codes, source.columns, integers.lowest);
    return own.codes;
  }

  /// The same for bare codes, whose lines are in the companions.
  uint8_t* unpack_codes_and_cells(size_t row) {
    for (size_t group = 0; group < groups; ++group)
      write_line(row * groups + group, cell_line(row, group, integers.lowest));
    self.codes_.resize(padded_columns + kPackingSlack);
    unpack_codes(row, self.codes_.data());
    return self.codes_.data();
  }

  void unpack_codes(size_t row, uint8_t* out) {
    self.floats_.resize(padded_columns);
    source.decode_fetched(stored(row), elements(row), self.floats_.data());
    floats_to_bytes(self.floats_.data(), source.columns, out);
    if (integers.lowest != 0) make_unsigned(out, source.columns, integers.lowest);
  }

  void transpose() {
    const Range outputs{0, layout.rows};
    const size_t rows_per_word = 32 / layout.bits;
    const size_t words = divide_up(rows.count, rows_per_word);
    start_tile(AffinePart::Codes, outputs, {4 * (rows.first / rows_per_word), 4 * words});
    self.codes_.resize(rows_per_word * padded_columns);
    for (size_t word = 0; word < words; ++word) {
      for (size_t i = 0; i < rows_per_word; ++i) {
        uint8_t* out = &self.codes_[i * padded_columns];
        if (const size_t row = word * rows_per_word + i; row < rows.count) {
          unpack_codes(row, out);
        } else {
          std::fill_n(out, padded_columns, 0);
        }
      }
      pack_down_rows(self.codes_.data(), padded_columns, source.columns, layout.bits,
                     bytes(AffinePart::Codes) + 4 * word, 4 * words);
    }

    // A group's lines are written with the band that holds its first row.
    const uint64_t first_group = divide_up(rows.first, layout.group_size);
    const size_t new_groups = divide_up(rows.end(), layout.group_size) - first_group;
    start_tile(AffinePart::Scales, outputs, {4 * first_group, 4 * new_groups});
    start_tile(AffinePart::Biases, outputs, {4 * first_group, 4 * new_groups});
    for (size_t group = 0; group < new_groups; ++group) {
      const size_t row = (first_group + group) * layout.group_size - rows.first;
      for (size_t output = 0; output < outputs.count; ++output) {
        const size_t cell = storage.scaling->grid_columns == 1 ? 0 : output / self.grid_.block_columns;
        write_line(output * new_groups + group, cell_line(row, cell, integers.lowest));
      }
    }
  }

  [[nodiscard]] Line cell_line(size_t row, size_t cell_in_row, int lowest) const {
    return line_of(self.grid_, storage.has_rows() ? row : 0, cell_in_row, lowest);
  }

  [[nodiscard]] Range elements(size_t row) const {
    return {(rows.first + row) * source.columns, source.columns};
  }

  [[nodiscard]] const uint8_t* stored(size_t row) const {
    return &self.stored_[source.bytes_of(elements(row)).first - source.bytes_of(elements(0)).first];
  }

  void start_tile(AffinePart part, Range tile_rows, Range bytes_in_row) {
    AffineTile& tile = self.tiles_[static_cast<size_t>(part)];
    tile.rows = tile_rows;
    tile.bytes_in_row = bytes_in_row;
    tile.bytes.resize(tile_rows.count * bytes_in_row.count);
  }

  [[nodiscard]] uint8_t* bytes(AffinePart part) const {
    return self.tiles_[static_cast<size_t>(part)].bytes.data();
  }

  void write_line(size_t index, Line line) const {
    store(bytes(AffinePart::Scales) + 4 * index, line.scale);
    store(bytes(AffinePart::Biases) + 4 * index, line.bias);
  }

  AffineTranscoder& self;
  const Storage& storage;
  const AffineLayout& layout;
  Range rows;
  const Inputs& inputs;
  const PackedMatrix& source = storage.codes;
  IntegerCodes integers = source.dtype->kernel->codes;
  size_t groups = layout.groups_per_row();
  size_t padded_columns = round_up(source.columns, kPackingSlack);
};

Status AffineTranscoder::transcode(const Storage& storage, const AffineLayout& layout, Range stored_rows,
                                   const Inputs& inputs) {
  return Band{*this, storage, layout, stored_rows, inputs}.transcode();
}

}  // namespace tensorferry
