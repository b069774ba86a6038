#include grids
// The levels -1, 0 and 1, moved up by 1/8, or down if `is_lowered`.
fn tf_iq1(index: u32, is_lowered: bool, d: f32, scale: u32) -> mat2x4f {
  let ranks = tf_entry(index);
  let centre = select(0.875, 1.125, is_lowered);
  return mat2x4f(vec4f(tf_fields(ranks, 2)) - centre, vec4f(tf_fields(ranks >> 8, 2)) - centre) * tf_odd_multiple(d, scale & 7);
}
