#include leading_half
#define run_values 32
// f16 d | 32 signed bytes
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_signed_bytes(tf_read8(block, 2u + i));
}
