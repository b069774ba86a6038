#define has_offsets 1
// For a block that starts with its one scale and offset, the f16 d and m.
fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return tf_half_pair(tf_read(block, 0u, 4u));
}
