#include grids
// The levels -1, 0 and 1, moved up by 1/8, or down if `is_lowered`.
fn tf_iq1(index: u32, is_lowered: bool) -> mat2x4f {
  let ranks = tf_entry(index);
  let centre = select(0.875f, 1.125f, is_lowered);
  return mat2x4f(vec4f(tf_fields(ranks, 2u)) - centre, vec4f(tf_fields(ranks >> 8u, 2u)) - centre);
}
