#include iq1
#define run_values 16
// 32 low index bytes | a nibble an index: 3 high bits and the sign of the 1/8 |
// 4 x 16 bits, each with four 3-bit scales and, on top, a nibble of the f16 d
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let high = tf_nibble(block, 32u + part * 2u, i / 8u);
  return tf_iq1(tf_byte(block, part * 4u + i / 8u) + high % 8u * 256u, high > 7u);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let words = tf_read8(block, 48u);
  let d = dot((words.xxyy >> vec4u(12, 28, 12, 28)) % 16u, vec4u(1, 16, 256, 4096));
  let scales = select(words.x, words.y, part >= 4u) >> (part / 2u % 2u * 16u);
  return tf_odd_multiple(tf_half_pair(d).x, tf_field(scales, part % 2u * 2u + i / 16u, 3u));
}
