#include iq1
#define run_values 32
// f16 d | 32 low index bytes | per part: 4 x 3 high index bits, a 3-bit scale and the sign of the 1/8
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let word = tf_read(block, 34u + part * 2u, 2u);
  return tf_iq1(tf_byte(block, 2u + part * 4u + i / 8u) + tf_field(word, i / 8u, 3u) * 256u, (word & 0x8000u) != 0u);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_odd_multiple(tf_half_at(block, 0u), tf_field(tf_read(block, 34u + part * 2u, 2u), 4u, 3u));
}
