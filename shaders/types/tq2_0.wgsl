#include planes
#define part_values 64
#define run_values 64
// 64 bytes of two-bit codes, offset by 1 | f16 d
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_planes(block, 0u, part, i, 2u), 1u);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return vec2(tf_half_at(block, 64u), 0.0);
}
