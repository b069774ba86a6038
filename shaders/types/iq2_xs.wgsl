#include iq2
// f16 d | 32 words of a 9-bit index and 7 sign bits | a 4-bit scale for each 16 values
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let word = tf_read(at + 2 + i / 4, 2);
  return tf_iq2(at, word & 511, tf_even_signs(word >> 9), tf_nibble(at + 66, i / 16));
}
