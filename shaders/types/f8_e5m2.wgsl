#include elements
// The upper byte of a half.
fn tf_values(codes: vec4u) -> vec4f {
  return tf_halves(codes * 256u);
}
