// For a block that starts with its one scale, the f16 d.
fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return vec2(tf_half_at(block, 0u), 0.0);
}
