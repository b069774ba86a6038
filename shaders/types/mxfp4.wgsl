#include e2m1
#include nibbles
#define tiny_scales 1
// exponent e | 32 nibbles. The scale 2^(e-128) is subnormal for e < 2, and finite for e = 255.
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_doubled_e2m1(tf_nibbles(block, 1u, i));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let e = tf_byte(block, 0u);
  return vec2(bitcast<f32>(select((e - 1u) << 23u, 0x200000u << (e % 2u), e < 2u)), 0.0);
}
