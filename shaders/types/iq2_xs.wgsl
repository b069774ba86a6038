#include iq2
#define run_values 16
// f16 d | 32 words of a 9-bit index and 7 sign bits | a 4-bit scale for each 16 values
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let word = tf_read(tf_after(block, part, 8u), 2u + i / 4u, 2u);
  return tf_iq2(word & 511u, tf_even_signs(word >> 9u));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u) * 0.125, tf_nibble(block, 66u + part, i / 16u));
}
