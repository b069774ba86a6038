#include nibbles
// f16 d | 32 five-bit codes, offset by 16
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_five_bits(at + 2, i), 16, tf_half_at(at));
}
