#include nibbles
#include leading_halves
// f16 d | f16 m | 32 five-bit codes
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_unsigned_bytes(tf_five_bits(block, 4u, i));
}
