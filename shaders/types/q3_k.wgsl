#include planes
#define part_values 64
#define run_values 16
// 32 bytes of third bits | 64 bytes of codes, offset by 4 |
// 16 scales offset by 32: 8 bytes of their low nibbles, 4 of their high bit pairs | f16 d
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_planes(block, 32u, part, i, 2u) + tf_planes(block, 0u, part, i, 1u) * 4u, 4u);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let low = (tf_read(tf_after(block, part % 2u, 4u), 96u, 4u) >> (part / 2u * 4u)) & 0xf0f0f0fu;
  let high = (tf_read(block, 104u, 4u) >> (part * 2u)) & 0x3030303u;
  return vec2(tf_half_at(block, 108u) * (f32(tf_field(low + high * 16u, i / 16u, 8u)) - 32.0), 0.0);
}
