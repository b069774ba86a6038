#include nibbles
// f16 d | 32 nibbles, offset by 8
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_nibbles(at + 2, i), 8, tf_half_at(at));
}
