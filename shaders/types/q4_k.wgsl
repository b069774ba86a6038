#include k_scales
// 16 bytes of scales | 128 bytes of nibbles
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_k_scaled(at, i, tf_planes(at + 16, i, 4));
}
