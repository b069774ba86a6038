#include grids
fn tf_iq2_levels(ranks: u32) -> vec4u {
  return (vec4(8u | (25u << 8u) | (43u << 16u)) >> (tf_fields(ranks, 2u) * 8u)) % 256u;
}

fn tf_iq2(index: u32, signs: u32) -> mat2x4f {
  let ranks = tf_entry(index);
  return mat2x4f(tf_with_signs(tf_iq2_levels(ranks), signs), tf_with_signs(tf_iq2_levels(ranks >> 8u), signs >> 4u));
}
