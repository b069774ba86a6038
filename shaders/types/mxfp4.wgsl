#include e2m1
#include nibbles
// exponent e | 32 nibbles. The scale 2^(e-128) is subnormal for e < 2, and finite for e = 255.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let e = tf_byte(at);
  let scale = bitcast<f32>(select((e - 1) << 23, 0x200000u << e, e < 2));
  let codes = tf_nibbles(at + 1, i);
  return mat2x4f(tf_multiply(tf_doubled_e2m1(codes.x), scale), tf_multiply(tf_doubled_e2m1(codes.y), scale));
}
