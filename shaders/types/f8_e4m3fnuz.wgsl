#include elements
// No infinity; what would be -0 is NaN, and gets a mantissa to say so.
fn tf_values(codes: vec4u) -> vec4f {
  let is_nan = codes == vec4(128u);
  return tf_widen(codes + vec4u(is_nan) * 4u, 8u, 3u, 8u, is_nan);
}
