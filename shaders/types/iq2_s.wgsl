#include iq2
#define run_values 16
// f16 d | 32 low index bytes | 32 sign bytes | 2 high bits an index | a 4-bit scale for each 16 values
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let high = tf_field(tf_byte(block, 66u + part), i / 8u, 2u);
  let entry = part * 4u + i / 8u;
  return tf_iq2(tf_byte(block, 2u + entry) + high * 256u, tf_byte(block, 34u + entry));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u) * 0.125, tf_nibble(block, 74u + part, i / 16u));
}
