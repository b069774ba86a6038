// Codes i to i + 7 of the 32 in the 16 bytes at `at`: the low nibbles, then the high ones.
fn tf_nibbles(at: u32, i: u32) -> vec2u {
  return tf_codes(at + (i & 8), (i & 16) / 4, 4);
}

// The same behind a word that holds the fifth bit of each.
fn tf_five_bits(at: u32, i: u32) -> vec2u {
  return tf_nibbles(at + 4, i) | (tf_bit_codes(tf_byte(at + i / 8)) * 16);
}
