// Elements of 16 bits. The type gives them their values in tf_values, from the low half of each lane.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  const shifts = vec4u(0, 16, 0, 16);
  return mat2x4f(tf_values(tf_read8(at).xxyy >> shifts), tf_values(tf_read8(at + 8).xxyy >> shifts));
}
