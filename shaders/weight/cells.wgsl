// Reads the companions of a weight as they are stored, and applies them. src/codec/scaling.h explains the
// formula, and src/wgsl/companion_source.cpp turns each of its fields into the setting or table of that name.

// What the companions hold for one cell of the grid.
struct tf_Cell {
  zero: f32,
  scale: f32,
  nested_scale: f32,
  bias: f32,
  global_scale: f32,
}

// The row and column in the grid of the code at that stored row and column.
fn tf_grid_place(at: vec2u) -> vec2u {
  let rows_in_slice = (tf_slice_rows + tf_cell_rows - 1u) / tf_cell_rows;
  var place = vec2(at.x / tf_slice_rows * rows_in_slice + at.x % tf_slice_rows / tf_cell_rows, at.y / tf_cell_columns);
#if has_groups
  // An entry of -1 was never filled in.
  let group = tf_groups_one(0u, at[tf_grouped_axis]);
  place[tf_grouped_axis] = select(u32(group), place[tf_grouped_axis], group < 0.0);
#endif
  return select(place, vec2(0u), vec2(tf_grid_rows, tf_grid_columns) == vec2(1u));
}

fn tf_cell_at(at: vec2u) -> tf_Cell {
  let place = tf_grid_place(at);
  let index = place.x * tf_grid_columns + place.y;
  var cell = tf_Cell(tf_zero(), tf_scale(), 1.0, 0.0, 1.0);
#if has_scales
  cell.scale = tf_scales_one(0u, index / tf_cells_per_scale);
#endif
#if has_nested
  cell.scale = tf_table_one(0u, u32(cell.scale));
  cell.nested_scale = tf_nested_one(0u, index / tf_cells_per_scale / tf_scales_per_nested);
#endif
#if has_zeros
#if packs_zeros
  var zero = tf_zeros_one(place.x, place.y);
#else
  var zero = tf_zeros_one(0u, index);
#endif
#if raises_each_zero
  zero = f32((u32(zero) + 1u) % (1u << tf_zeros_block_bytes));
#endif
  cell.zero = select(zero + cell.zero, zero, cell.zero == 0.0);
#endif
#if has_biases
  cell.bias = tf_biases_one(0u, index);
#endif
#if has_globals
  cell.global_scale = tf_globals_one(0u, place.x / tf_grid_rows_per_global);
#endif
  return cell;
}

// a / b as IEEE 754 rounds it, by long division, 7 bits at a time.
fn tf_divide(a: f32, b: f32) -> f32 {
  let bits = bitcast<vec2u>(vec2(a, b));
  let magnitudes = bits & vec2(0x7fffffffu);
  if any(magnitudes == vec2(0u)) || any(magnitudes >= vec2(0x7f800000u)) {
    return a / b;
  }
  let split = tf_split(bits.xyxy);
  var quotient = 0u;
  var rest = split.mantissa.x;
  for (var i = 0u; i < 4u; i++) {
    quotient = (quotient << 7u) + (rest << 7u) / split.mantissa.y;
    rest = (rest << 7u) % split.mantissa.y;
  }
  let exponent = split.exponent.x - split.exponent.y - 28i;
  return tf_nearest(vec4(quotient | u32(rest != 0u)), vec4(exponent), vec4(bits.x ^ bits.y)).x;
}

// Gives codes their values, rounding at each step as the CPU does.
fn tf_apply(codes: vec4f, cell: tf_Cell) -> vec4f {
  let unknown_zero = u32(arrayLength(&tf_memory0) == 0u);
  var scale = cell.scale;
#if has_nested
  scale = tf_fenced(tf_multiply(vec4(scale), cell.nested_scale), unknown_zero).x + tf_nested_offset();
#endif
#if has_divisor
  scale = tf_divide(scale, tf_scale_divisor());
#endif
#if global_multiplies_scales
  scale = tf_multiply(vec4(scale), tf_divide(cell.global_scale, tf_global_divisor())).x;
#endif
#if global_divides_scales
  scale = tf_divide(scale, cell.global_scale);
#endif
  var values = tf_scale_codes(codes, cell.zero, scale);
#if has_biases
  values = tf_fenced(values, unknown_zero) + cell.bias;
#endif
#if global_multiplies_values
  values = tf_multiply(values, cell.global_scale);
#endif
#if has_factor
  values = tf_multiply(values, tf_factor());
#endif
#if stands_for_f16
  values = tf_halves(tf_narrow(values));
#endif
  return values;
}

// The same formula with the cell factored out of a dot product, from the sums of code * x and of x.
fn tf_apply_to_sums(products: f32, inputs: f32, cell: tf_Cell) -> f32 {
  var sum = products;
#if has_any_zero
  sum -= cell.zero * inputs;
#endif
#if has_nested
  sum *= cell.scale * cell.nested_scale + tf_nested_offset();
#else
#if tiny_cell_scales
  sum = tf_scale_sum(sum, cell.scale);
#else
  sum *= cell.scale;
#endif
#endif
#if global_multiplies_scales
  sum *= cell.global_scale / tf_global_divisor();
#endif
#if global_divides_scales
  sum /= cell.global_scale;
#endif
#if has_biases
  sum += cell.bias * inputs;
#endif
#if global_multiplies_values
  sum *= cell.global_scale;
#endif
#if has_factor
  sum *= tf_factor();
#endif
  return sum;
}
