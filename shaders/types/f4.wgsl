#include elements
// E2M1, with no infinity or NaN. Code 8 is -0.
fn tf_values(codes: vec4u) -> vec4f {
  return tf_widen(codes, 4, 1, 1, vec4(false));
}
