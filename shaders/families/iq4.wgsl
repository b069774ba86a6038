#include nibbles
// Looks four codes up among the codebook's 16 signed bytes, which stay in registers.
fn tf_iq4_levels(word: u32) -> vec4f {
  let codes = tf_fields(word, 8);
  let odd_word = (codes & vec4(4)) != vec4(0);
  let low = select(vec4(tf_codebook_word(0)), vec4(tf_codebook_word(1)), odd_word);
  let high = select(vec4(tf_codebook_word(2)), vec4(tf_codebook_word(3)), odd_word);
  return tf_sign_extend(select(low, high, codes > vec4(7)) >> (codes * 8), 8);
}

fn tf_iq4(at: u32, i: u32) -> mat2x4f {
  let codes = tf_nibbles(at, i);
  return mat2x4f(tf_iq4_levels(codes.x), tf_iq4_levels(codes.y));
}
