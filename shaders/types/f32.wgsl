#include elements
fn tf_values(codes: vec4u) -> vec4f {
  return bitcast<vec4f>(codes);
}
