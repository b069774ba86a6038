#include nibbles
#include leading_half
// f16 d | 32 nibbles, offset by 8
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_nibbles(block, 2u, i), 8u);
}
