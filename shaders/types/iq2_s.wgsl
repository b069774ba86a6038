#include iq2
// f16 d | 32 low index bytes | 32 sign bytes | 2 high bits an index | a 4-bit scale for each 16 values
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let high = (tf_byte(at + 66 + i / 32) >> (i % 32 / 4)) & 3;
  return tf_iq2(at, tf_byte(at + 2 + i / 8) + high * 256, tf_byte(at + 34 + i / 8), tf_nibble(at + 74, i / 16));
}
