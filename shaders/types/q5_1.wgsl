#include nibbles
// f16 d | f16 m | 32 five-bit codes
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let factors = tf_half_pair_at(at);
  return tf_affine(tf_five_bits(at + 4, i), factors.x, factors.y);
}
