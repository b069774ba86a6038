// A codebook entry, in the low 16 bits: eight 2-bit ranks or four 4-bit ranks.
fn tf_entry(index: u32) -> u32 {
  return tf_codebook_word(index / 2) >> (index * 16);
}

// The scale of a run: every grid type turns its few bits into an odd multiple of `unit`.
fn tf_odd_multiple(unit: f32, scale: u32) -> f32 {
  return unit * f32(2 * scale + 1);
}

// The nibble number `n` from byte `at`.
fn tf_nibble(at: u32, n: u32) -> u32 {
  return (tf_byte(at + n / 2) >> (n % 2 * 4)) & 15;
}

// Seven stored sign bits, and an eighth that makes the number of minus signs even.
fn tf_even_signs(bits: u32) -> u32 {
  return (bits & 127) | (countOneBits(bits & 127) << 7);
}

fn tf_with_signs(levels: vec4u, signs: u32) -> vec4f {
  return select(vec4f(levels), -vec4f(levels), tf_fields(signs, 1) == vec4(1));
}
