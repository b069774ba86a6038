#include longs
// A subnormal F64 is read as if it were normal: either way it is far too small for an f32.
fn tf_value(words: vec2u) -> f32 {
  let exponent = (words.y >> 20u) & 0x7ffu;
  let mantissa = vec2(words.x, words.y & 0xfffffu);
  let is_nan = exponent == 0x7ffu && (mantissa.x | mantissa.y) != 0u;
  let value = tf_round_long(mantissa | vec2(0u, 0x100000u), i32(exponent) - 1075i, words.y);
  return bitcast<f32>(bitcast<u32>(value) | (u32(is_nan) << 22u));
}
