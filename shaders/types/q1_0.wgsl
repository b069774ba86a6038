#include leading_half
#define part_values 64
#define run_values 64
// f16 d | 128 bits, set for +d and clear for -d
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_centred(tf_bit_codes(tf_byte(tf_after(block, part, 8u), 2u + i / 8u)) * 2u, 1u);
}
