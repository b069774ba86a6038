#include numbers
#include rounding
#include readers
// Puts a type's levels and scales together. The type's own file, which stands before this one, is described
// under "Adding a type" in docs/wgsl.md.

// Values `index` to `index + 7` of the blocks that start at `first`, where `index` is a multiple of 8.
fn tf_eight(first: tf_Block, index: u32) -> mat2x4f {
  let block = tf_after(first, index / tf_block_values, tf_block_bytes);
  let part = index % tf_block_values / tf_part_values;
  let i = index / 8u % (tf_part_values / 8u) * 8u;
  let levels = tf_levels(block, part, i);
#if run_values
  let factors = tf_factors(block, part, i);
#if tiny_scales
  return mat2x4f(tf_multiply(levels[0], factors.x), tf_multiply(levels[1], factors.x));
#else
#if has_offsets
  // With a half for a scale the products are exact, so a GPU that fuses them with the sum still gives ggml's bits.
  return levels * factors.x + mat2x4f(factors.yyyy, factors.yyyy);
#else
  return levels * factors.x;
#endif
#endif
#else
  return levels;
#endif
}

fn tf_one_of_eight(first: tf_Block, index: u32) -> f32 {
  let values = tf_eight(first, index / 8u * 8u);
  return select(values[0], values[1], (index & 4u) != 0u)[index % 4u];
}
