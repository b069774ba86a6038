#define own_levels 1
#include elements
fn tf_values(codes: vec4u) -> vec4f {
  return vec4(tf_half_pair(codes.x | (codes.y << 16u)), tf_half_pair(codes.z | (codes.w << 16u)));
}

// Halves are widened in pairs, so they need not be taken apart first.
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let words = vec4(tf_read8(block, 0u), tf_read8(block, 8u));
  return mat2x4f(vec4(tf_half_pair(words.x), tf_half_pair(words.y)), vec4(tf_half_pair(words.z), tf_half_pair(words.w)));
}
