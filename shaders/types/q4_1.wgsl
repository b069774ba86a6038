#include nibbles
// f16 d | f16 m | 32 nibbles
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let factors = tf_half_pair_at(at);
  return tf_affine(tf_nibbles(at + 4, i), factors.x, factors.y);
}
