fn tf_block(at: u32, i: u32) -> mat2x4f {
  let first = vec4(tf_read8(at), tf_read8(at + 8));
  let second = vec4(tf_read8(at + 16), tf_read8(at + 24));
  return mat2x4f(bitcast<vec4f>(first), bitcast<vec4f>(second));
}
