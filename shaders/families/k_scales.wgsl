#include planes
#define part_values 64
#define run_values 32
#define has_offsets 1
// The header of Q4_K and Q5_K: f16 d | f16 dmin | 3 words of 6-bit scales and minimums, a byte of each a run.
// Runs 0-3 have their six bits in the first two words. Runs 4-7 have four in the third and two atop the others.
fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  let early = tf_read8(block, 4u);
  let nibbles = tf_read(block, 12u, 4u);
  let late = (vec2(nibbles, nibbles >> 4u) & vec2(0xf0f0f0fu)) | ((early >> vec2(2u)) & vec2(0x30303030u));
  let of_part = select(early & vec2(0x3f3f3f3fu), late, part >= 2u) >> vec2(part % 2u * 16u);
  let factors = tf_half_pair(tf_read(block, 0u, 4u)) * vec2f((of_part >> vec2(i / 32u * 8u)) % 256u);
  return vec2(factors.x, -factors.y);
}
