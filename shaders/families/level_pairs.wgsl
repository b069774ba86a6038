#define own_levels 1
#define swaps_nibbles 1
#include elements
// Two codes a byte, the high nibble first. Each is the index of one of the codebook's 16 floats.
fn tf_values(codes: vec4u) -> vec4f {
  return bitcast<vec4f>(vec4(tf_codebook_word(codes.x), tf_codebook_word(codes.y), tf_codebook_word(codes.z), tf_codebook_word(codes.w)));
}

fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let word = tf_read(block, 0u, 4u);
  return mat2x4f(tf_values(tf_fields(word, 4u).yxwz), tf_values(tf_fields(word >> 16u, 4u).yxwz));
}
