#include leading_half
#define run_values 64
// f16 d | 64 two-bit codes in order, offset by 1
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let codes = tf_read(block, 2u + i / 4u, 2u);
  return mat2x4f(vec4f(tf_fields(codes, 2u)) - 1.0, vec4f(tf_fields(codes >> 8u, 2u)) - 1.0);
}
