// f16 d | 64 two-bit codes in order, offset by 1
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let codes = tf_read(at + 2 + i / 4, 2);
  return mat2x4f(vec4f(tf_fields(codes, 2)) - 1, vec4f(tf_fields(codes >> 8, 2)) - 1) * tf_half_at(at);
}
