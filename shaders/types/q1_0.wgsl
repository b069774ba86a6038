// f16 d | 128 bits, set for +d and clear for -d
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_bit_codes(tf_byte(at + 2 + i / 8)) * 2, 1, tf_half_at(at));
}
