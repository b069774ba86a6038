// The types that look 8 or 4 values up at a time. A part is a run of 32 values.
#define part_values 32

// A codebook entry, in the low 16 bits: eight 2-bit ranks or four 4-bit ranks.
fn tf_entry(index: u32) -> u32 {
  return tf_codebook_word(index / 2u) >> (index % 2u * 16u);
}

// The factors of a run: every grid type turns its few bits into an odd multiple of `unit`.
fn tf_odd_multiple(unit: f32, scale: u32) -> vec2f {
  return vec2(unit * f32(2u * scale + 1u), 0.0);
}

// The nibble number `n` from byte `offset`.
fn tf_nibble(block: tf_Block, offset: u32, n: u32) -> u32 {
  return tf_field(tf_byte(block, offset + n / 2u), n % 2u, 4u);
}

// Seven stored sign bits, and an eighth that makes the number of minus signs even.
fn tf_even_signs(bits: u32) -> u32 {
  return (bits & 127u) | (countOneBits(bits & 127u) << 7u);
}

fn tf_with_signs(levels: vec4u, signs: u32) -> vec4f {
  return select(vec4f(levels), -vec4f(levels), tf_fields(signs, 1u) == vec4(1u));
}
