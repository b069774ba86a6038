#include planes
// Scales codes by the header of Q4_K and Q5_K: f16 d | f16 dmin | 3 words of 6-bit scales and minimums.
// Runs 0-3 have their six bits in the first two words. Runs 4-7 have four in the third and two atop the others.
fn tf_k_scaled(at: u32, i: u32, codes: vec2u) -> mat2x4f {
  let byte = at + 4 + i / 32 % 4;
  let early = vec2(tf_byte(byte), tf_byte(byte + 4));
  let late = tf_fields(tf_byte(byte + 8), 4).xy | (early / 64 * 16);
  let factors = tf_half_pair_at(at) * vec2f(select(early % 64, late, i >= 128));
  return tf_affine(codes, factors.x, -factors.y);
}
