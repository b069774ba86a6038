#include planes
// 64 bytes of two-bit codes, offset by 1 | f16 d
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_planes(at, i, 2), 1, tf_half_at(at + 64));
}
