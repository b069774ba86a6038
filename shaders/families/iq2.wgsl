#include grids
fn tf_iq2_levels(ranks: u32) -> vec4u {
  return (vec4u(8 | (25 << 8) | (43 << 16)) >> (tf_fields(ranks, 2) * 8)) % 256;
}

// Eight values of the block at `at`, which starts with its f16 d.
fn tf_iq2(at: u32, index: u32, signs: u32, scale: u32) -> mat2x4f {
  let ranks = tf_entry(index);
  let levels = mat2x4f(tf_with_signs(tf_iq2_levels(ranks), signs), tf_with_signs(tf_iq2_levels(ranks >> 8), signs >> 4));
  return levels * tf_odd_multiple(tf_half_at(at) * 0.125, scale);
}
