#include planes
#define part_values 64
#define run_values 16
#define has_offsets 1
// 16 bytes of 4-bit scale and minimum | 64 bytes of codes | f16 d | f16 dmin
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_unsigned_bytes(tf_planes(block, 16u, part, i, 2u));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let nibbles = tf_fields(tf_byte(tf_after(block, part, 4u), i / 16u), 4u).xy;
  let factors = tf_half_pair(tf_read(block, 80u, 4u)) * vec2f(nibbles);
  return vec2(factors.x, -factors.y);
}
