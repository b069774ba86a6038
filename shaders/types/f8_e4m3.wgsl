#include elements
// No infinity; the largest magnitude is NaN.
fn tf_values(codes: vec4u) -> vec4f {
  return tf_widen(codes, 8u, 3u, 7u, codes % 128u == vec4(127u));
}
