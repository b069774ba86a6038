#include "scheme/scale_grid.h"

#include <algorithm>

namespace tensorferry::scheme {

std::optional<Shape> scale_block(const Shape& weight, const Shape& scales, std::span<const Block> stated) {
  if (element_count(scales) == 1) return Shape();
  const size_t rank = weight.size();
  if (rank == 0 || scales.empty() || scales.size() > std::max<size_t>(rank, 2)) return std::nullopt;

  // Scales line up with the weight's outer dimensions; those that they lack are 1.
  Shape grid(std::max<size_t>(rank, 2));
  for (size_t i = 0; i < grid.size(); ++i) grid[i] = i < scales.size() ? scales[i] : 1;
  if (rank == 1 && scales.size() == 1) std::swap(grid[0], grid[1]);
  for (size_t i = 0; i + 2 < rank; ++i) {
    if (grid[i] != weight[i]) return std::nullopt;
  }
  const uint64_t rows = rank > 1 ? weight[rank - 2] : 1;
  const uint64_t columns = weight.back();
  const auto fits = [&](Block block) {
    return block.rows > 0 && block.columns > 0 && divide_up(rows, block.rows) == grid[grid.size() - 2] &&
           divide_up(columns, block.columns) == grid.back();
  };
  const auto shape_of = [](Block block) {
    Shape shape(block.rows == 1 ? 1 : 2);
    shape.front() = block.rows;
    shape.back() = block.columns;
    return shape;
  };

  for (const Block block : {Block{1, columns}, Block{rows, columns}, Block{rows, 1}, Block{1, 1}}) {
    if (fits(block)) return shape_of(block);
  }
  const Block* match = nullptr;
  for (const Block& block : stated) {
    if (!fits(block)) continue;
    if (match != nullptr && *match != block) return std::nullopt;
    match = &block;
  }
  return match != nullptr ? std::optional(shape_of(*match)) : std::nullopt;
}

}  // namespace tensorferry::scheme
