#define run_values 32
// Codes i to i + 7 of the 32 in the 16 bytes at `offset`: the low nibbles, then the high ones.
fn tf_nibbles(block: tf_Block, offset: u32, i: u32) -> vec2u {
  return tf_codes(block, offset + (i & 8u), (i & 16u) / 4u, 4u);
}

// The same behind a word that holds the fifth bit of each.
fn tf_five_bits(block: tf_Block, offset: u32, i: u32) -> vec2u {
  return tf_nibbles(block, offset + 4u, i) | (tf_bit_codes(tf_byte(block, offset + i / 8u)) * 16u);
}
