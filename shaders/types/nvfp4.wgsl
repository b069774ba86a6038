#include e2m1
// 4 unsigned E4M3 scales | 4 runs of 8 bytes: low nibbles, then high
// ggml ignores the top bit of a scale, and reads 0x7F (but not 0xFF) as 0. A bias of 8 halves it.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let byte = tf_byte(at + i / 16);
  let scale = tf_widen(vec4(select(byte & 127, 0, byte == 127)), 8, 3, 8, vec4(false)).x;
  let codes = tf_codes(at + 4 + i / 16 * 8, (i & 8) / 2, 4);
  return mat2x4f(tf_doubled_e2m1(codes.x), tf_doubled_e2m1(codes.y)) * scale;
}
