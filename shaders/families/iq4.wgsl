#include nibbles
// Looks four codes, a byte each, up among the codebook's 16 signed bytes, which stay in registers.
fn tf_iq4_levels(word: u32) -> vec4f {
  let codes = tf_fields(word, 8u);
  let odd_word = (codes & vec4(4u)) != vec4(0u);
  let low = select(vec4(tf_codebook_word(0u)), vec4(tf_codebook_word(1u)), odd_word);
  let high = select(vec4(tf_codebook_word(2u)), vec4(tf_codebook_word(3u)), odd_word);
  return tf_sign_extend(select(low, high, codes > vec4(7u)) >> (codes % 4u * 8u), 8u);
}

fn tf_iq4(block: tf_Block, offset: u32, i: u32) -> mat2x4f {
  let codes = tf_nibbles(block, offset, i);
  return mat2x4f(tf_iq4_levels(codes.x), tf_iq4_levels(codes.y));
}
