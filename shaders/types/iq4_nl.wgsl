#include iq4
#include leading_half
// f16 d | 32 nibbles
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_iq4(block, 2u, i);
}
