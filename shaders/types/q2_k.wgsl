#include planes
// 16 bytes of 4-bit scale and minimum | 64 bytes of codes | f16 d | f16 dmin
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let factors = tf_half_pair_at(at + 80) * vec2f(tf_fields(tf_byte(at + i / 16), 4).xy);
  return tf_affine(tf_planes(at + 16, i, 2), factors.x, -factors.y);
}
