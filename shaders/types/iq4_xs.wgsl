#include iq4
#define part_values 32
// f16 d | the high 2 bits, then the low 4 bits, of eight scales offset by 32 | 8 runs of 32 nibbles
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_iq4(tf_after(block, part, 16u), 8u, i);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let header = tf_read8(block, 0u);
  let scale = tf_field(header.y, part, 4u) + tf_field(header.x, 8u + part, 2u) * 16u;
  return vec2(tf_half_pair(header.x).x * (f32(scale) - 32.0), 0.0);
}
