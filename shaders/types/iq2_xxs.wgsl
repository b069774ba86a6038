#include iq2
// f16 d | per run of 32: 4 indices, then a word of 4 x 7 sign bits and a 4-bit scale
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let run = tf_read8(at + 2 + i / 32 * 8);
  return tf_iq2(at, (run.x >> i) & 255, tf_even_signs(run.y >> (i / 8 % 4 * 7)), run.y >> 28);
}
