#include e2m1
#define run_values 16
// 4 unsigned E4M3 scales | 4 runs of 8 bytes: low nibbles, then high
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_doubled_e2m1(tf_codes(block, 4u + i / 16u * 8u, (i & 8u) / 2u, 4u));
}

// ggml ignores the top bit of a scale, and reads 0x7F (but not 0xFF) as 0. A bias of 8 halves it.
fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let byte = tf_byte(block, i / 16u);
  return vec2(tf_widen(vec4(select(byte & 127u, 0u, byte == 127u)), 8u, 3u, 8u, vec4(false)).x, 0.0);
}
