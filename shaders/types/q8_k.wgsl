#include signed_bytes
// f32 d | 256 signed bytes | 16 sums
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let codes = tf_signed_bytes(at + 4 + i);
  let d = bitcast<f32>(tf_read(at, 4));
  return mat2x4f(tf_multiply(codes[0], d), tf_multiply(codes[1], d));
}
