#include elements
// No infinity; the largest magnitude is NaN.
fn tf_values(codes: vec4u) -> vec4f {
  return tf_widen(codes, 8, 3, 7, codes % 128 == vec4(127));
}
