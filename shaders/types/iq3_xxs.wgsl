#include iq3
// f16 d | 64 indices | per part: a word of 4 x 7 sign bits and a 4-bit scale
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let indices = tf_fields(tf_read(tf_after(block, part, 8u), 2u + i / 4u, 2u), 8u).xy;
  return tf_iq3(indices, tf_even_signs(tf_field(tf_read(tf_after(block, part, 4u), 66u, 4u), i / 8u, 7u)));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u) * 0.25, tf_byte(tf_after(block, part, 4u), 69u) / 16u);
}

// 4, 12 and so on to 52, then 62.
fn tf_iq3_levels(ranks: vec4u) -> vec4u {
  return select(ranks * 8u + 4u, vec4(62u), ranks == vec4(7u));
}
