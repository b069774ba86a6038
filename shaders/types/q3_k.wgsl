#include planes
// 32 bytes of third bits | 64 bytes of codes, offset by 4 |
// 16 scales offset by 32: 8 bytes of their low nibbles, 4 of their high bit pairs | f16 d
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let run = i / 16;
  let low = (tf_byte(at + 96 + run % 8) >> (run / 8 * 4)) & 15;
  let high = (tf_byte(at + 104 + run % 4) >> (run / 4 * 2)) & 3;
  let codes = tf_planes(at + 32, i, 2) + tf_planes(at, i, 1) * 4;
  return tf_centred(codes, 4, tf_half_at(at + 108) * (f32(low + high * 16) - 32));
}
