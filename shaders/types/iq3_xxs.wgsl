#include iq3
// f16 d | 64 indices | per run of 32: a word of 4 x 7 sign bits and a 4-bit scale
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let indices = tf_fields(tf_read(at + 2 + i / 4, 2), 8).xy;
  let word = tf_read(at + 66 + i / 32 * 4, 4);
  return tf_iq3(indices, tf_even_signs(word >> (i / 8 % 4 * 7)), tf_half_at(at) * 0.25, word >> 28);
}

// 4, 12 and so on to 52, then 62.
fn tf_iq3_levels(ranks: vec4u) -> vec4u {
  return select(ranks * 8 + 4, vec4(62), ranks == vec4(7));
}
