#include planes
// 128 bytes of low nibbles, in runs of 64 | 64 bytes of high bit pairs | 16 signed scales | f16 d
// Codes are offset by 32.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let codes = tf_codes(at + i / 128 * 64 + i % 64, (i & 64) / 16, 4) + tf_planes(at + 128, i, 2) * 16;
  let scale = f32(tf_byte(at + 192 + i / 16) ^ 128) - 128;
  return tf_centred(codes, 32, tf_half_at(at + 208) * scale);
}
