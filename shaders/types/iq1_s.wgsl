#include iq1
// f16 d | 32 low index bytes | per run of 32: 4 x 3 high index bits, a 3-bit scale and the sign of the 1/8
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let word = tf_read(at + 34 + i / 32 * 2, 2);
  let index = tf_byte(at + 2 + i / 8) + ((word >> (i / 8 % 4 * 3)) & 7) * 256;
  return tf_iq1(index, (word & 0x8000) != 0, tf_half_at(at), word >> 12);
}
