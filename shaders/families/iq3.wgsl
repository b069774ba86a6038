#include grids
// Eight values from two entries. The type says which level a rank stands for, in tf_iq3_levels.
fn tf_iq3(indices: vec2u, signs: u32, unit: f32, scale: u32) -> mat2x4f {
  let first = tf_iq3_levels(tf_fields(tf_entry(indices.x), 4));
  let second = tf_iq3_levels(tf_fields(tf_entry(indices.y), 4));
  return mat2x4f(tf_with_signs(first, signs), tf_with_signs(second, signs >> 4)) * tf_odd_multiple(unit, scale);
}
