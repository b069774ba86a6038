#include k_scales
// 16 bytes of scales | 32 bytes of fifth bits | 128 bytes of nibbles
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_unsigned_bytes(tf_planes(block, 48u, part, i, 4u) + tf_planes(block, 16u, part, i, 1u) * 16u);
}
