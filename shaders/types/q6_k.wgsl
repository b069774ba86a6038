#include planes
#define part_values 128
#define run_values 16
// 128 bytes of low nibbles, in runs of 64 | 64 bytes of high bit pairs | 16 signed scales | f16 d
// Codes are offset by 32.
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let low = tf_codes(tf_after(block, part, 64u), i % 64u, (i & 64u) / 16u, 4u);
  return tf_centred(low + tf_planes(block, 128u, part, i, 2u) * 16u, 32u);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let scales = tf_four_signed_bytes(tf_read(tf_after(block, part, 8u), 192u + i / 64u * 4u, 4u));
  return vec2(tf_half_at(block, 208u) * scales[i / 16u % 4u], 0.0);
}
