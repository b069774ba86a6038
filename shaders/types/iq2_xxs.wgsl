#include iq2
#define run_values 32
// f16 d | per part: 4 indices, then a word of 4 x 7 sign bits and a 4-bit scale
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let words = tf_read8(tf_after(block, part, 8u), 2u);
  return tf_iq2(tf_field(words.x, i / 8u, 8u), tf_even_signs(tf_field(words.y, i / 8u, 7u)));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u) * 0.125, tf_byte(tf_after(block, part, 8u), 9u) / 16u);
}
