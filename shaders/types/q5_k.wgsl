#include k_scales
// 16 bytes of scales | 32 bytes of fifth bits | 128 bytes of nibbles
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_k_scaled(at, i, tf_planes(at + 48, i, 4) + tf_planes(at + 16, i, 1) * 16);
}
