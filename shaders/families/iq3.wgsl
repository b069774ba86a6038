#include grids
#define run_values 32
// Eight levels from two entries. The type says which level a rank stands for, in tf_iq3_levels.
fn tf_iq3(indices: vec2u, signs: u32) -> mat2x4f {
  let first = tf_iq3_levels(tf_fields(tf_entry(indices.x), 4u));
  let second = tf_iq3_levels(tf_fields(tf_entry(indices.y), 4u));
  return mat2x4f(tf_with_signs(first, signs), tf_with_signs(second, signs >> 4u));
}
