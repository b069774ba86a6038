#include elements
// The upper half of an f32.
fn tf_values(codes: vec4u) -> vec4f {
  return bitcast<vec4f>(codes << vec4(16u));
}
