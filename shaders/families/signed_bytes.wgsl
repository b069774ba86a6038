fn tf_signed_bytes(at: u32) -> mat2x4f {
  return tf_centred(tf_read8(at) ^ vec2(0x80808080), 128, 1);
}
