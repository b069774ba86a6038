#include iq3
// f16 d | 64 low index bytes | a high bit an index | 32 sign bytes | a 4-bit scale for each 32 values
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let high = tf_fields(tf_byte(block, 66u + part) >> (i / 4u), 1u);
  let indices = tf_fields(tf_read(tf_after(block, part, 8u), 2u + i / 4u, 2u), 8u) + high * 256u;
  return tf_iq3(indices.xy, tf_byte(tf_after(block, part, 4u), 74u + i / 8u));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u), tf_nibble(block, 106u, part));
}

fn tf_iq3_levels(ranks: vec4u) -> vec4u {
  return ranks * 2u + 1u;
}
