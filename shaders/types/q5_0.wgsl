#include nibbles
#include leading_half
// f16 d | 32 five-bit codes, offset by 16
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_five_bits(block, 2u, i), 16u);
}
