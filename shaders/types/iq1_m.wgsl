#include iq1
// 32 low index bytes | a nibble an index: 3 high bits and the sign of the 1/8 |
// 4 x 16 bits, each with four 3-bit scales and, on top, a nibble of the f16 d
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let words = tf_read8(at + 48);
  let d = dot((words.xxyy >> vec4(12, 28, 12, 28)) % 16, vec4u(1, 16, 256, 4096));
  let scale = select(words.x, words.y, i >= 128) >> (i / 64 * 16 + i / 16 % 4 * 3);
  let high = tf_nibble(at + 32, i / 8);
  return tf_iq1(tf_byte(at + i / 8) + high % 8 * 256, high > 7, tf_halves(vec4(d)).x, scale);
}
